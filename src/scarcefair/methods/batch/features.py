"""A user's X, which may be a DataFrame, an array, a sparse matrix or a column of text."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from scarcefair.arrays import Ints, Matrix
from scarcefair.errors import InputError
from scarcefair.methods.batch.calibration import WIDEST_COMPANION
from scarcefair.methods.encoding import TableEncoder


def as_rows(X: Any) -> Any:
    """Return X as something that has a shape, and rows to take."""
    if hasattr(X, "tocsr"):
        return X.tocsr()
    if isinstance(X, pd.DataFrame | pd.Series | np.ndarray):
        return X
    if isinstance(X, list | tuple):
        # As objects, numbers beside text stay numbers, and texts are not padded to the longest.
        return pd.DataFrame(X).to_numpy() if X and np.ndim(X[0]) else np.array(X, dtype=object)
    return np.asarray(X)


def take(X: Any, rows: Ints) -> Any:
    return _safe_indexing(X, rows)


@dataclass(frozen=True)
class GroupColumns:
    """The columns of X that hold the group, if any do."""

    names: list[Any]
    dtypes: dict[Any, Any] | None
    """The type of every column, if X is a DataFrame."""

    @classmethod
    def of(cls, X: Any, sensitive: Any) -> Self:
        names = list(sensitive) if isinstance(sensitive, list | tuple) else [sensitive]
        dtypes = X.dtypes.to_dict() if isinstance(X, pd.DataFrame) else None
        return cls([] if sensitive is None else names, dtypes)

    def dropped(self, X: Any) -> Any:
        if not self.names:
            return X
        if isinstance(X, pd.DataFrame):
            return X.drop(columns=self.names)
        return X[:, np.delete(np.arange(X.shape[1]), self.names)]

    def filled(self, X: Any, group: Any) -> Any:
        """Return X as it would be if every row were in this group. A table may lack the columns."""
        if not self.names:
            return X
        if isinstance(X, pd.DataFrame) != (self.dtypes is not None):
            raise InputError("X must be a DataFrame if it was one in fit, and an array if not.")
        values = group if len(self.names) > 1 else [group]
        if self.dtypes is not None:
            X = X.copy(deep=False)
            for name, value in zip(self.names, values, strict=True):
                X[name] = pd.Series(value, index=X.index, dtype=self.dtypes[name])
            return X[[name for name in self.dtypes if name in X.columns]]
        X = X.copy() if isinstance(X, np.ndarray) else X.tolil()
        X[:, self.names] = np.tile(np.array(values, dtype=X.dtype), (X.shape[0], 1))
        return as_rows(X)


def _unread_columns(model: Any, X: Any) -> list[Any]:
    """Return the columns that a fitted pipeline drops at once. The label itself may be one."""
    while isinstance(model, Pipeline | FrozenEstimator):
        model = model[0] if isinstance(model, Pipeline) else model.estimator
    if not isinstance(model, ColumnTransformer):
        return []
    names = X.columns if isinstance(X, pd.DataFrame) else pd.RangeIndex(X.shape[1])
    header = pd.DataFrame([names], columns=names)
    read = [
        np.ravel(_safe_indexing(header, at, axis=1))
        for _, step, at in model.transformers_
        if step != "drop"
    ]
    return names.difference(np.concatenate(read).tolist(), sort=False).tolist()


@dataclass(frozen=True)
class Features:
    """Turns X into numbers for the companion and the guess at the group.

    It leaves out the group, and whatever the user's own pipeline leaves out.
    """

    columns: GroupColumns
    encoder: TableEncoder | None = None
    is_needed: bool = True

    @classmethod
    def fit(
        cls, X: Any, columns: GroupColumns, model: Any, for_companion: bool, for_guess: bool
    ) -> Self:
        unread = [name for name in _unread_columns(model, X) if name not in columns.names]
        columns = replace(columns, names=columns.names + unread)
        width = X.shape[1] - len(columns.names) if X.ndim == 2 else 0
        if for_guess and not width:
            raise InputError("blind=True needs columns of features in X. Vectorise any text first.")
        if not (for_guess or (for_companion and 0 < width <= WIDEST_COMPANION)):
            return cls(columns, is_needed=False)
        return cls(columns, None if sparse.issparse(X) else TableEncoder().fit(columns.dropped(X)))

    def __call__(self, X: Any) -> Matrix:
        if not self.is_needed:
            return np.empty((X.shape[0], 0))
        X = self.columns.dropped(X)
        return X if self.encoder is None else self.encoder.transform(X)
