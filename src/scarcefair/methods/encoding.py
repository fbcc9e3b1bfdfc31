"""Turning a table of numbers and text into the matrix that a base is fitted on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from scarcefair.arrays import Floats, Ints
from scarcefair.errors import InputError


class TableEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Standardise a table's numbers and one-hot encode its other columns, into a dense matrix.

    A missing number becomes its column's mean. A category that is missing, too rare to get a
    column or unseen by `fit` sets none of the indicators. Nothing is learned from categories
    that a column declares but the fitted rows do not hold.

    Parameters
    ----------
    max_categories : int, default=32
        The most indicators for one column. They go to its most frequent categories.
    dtype : {"float64", "float32"}, default="float64"

    Examples
    --------
    >>> table = pd.DataFrame({"age": [20, 40, None], "job": ["cook", "nurse", "cook"]})
    >>> TableEncoder().fit_transform(table)
    array([[-1.,  1.,  0.],
           [ 1.,  0.,  1.],
           [ 0.,  1.,  0.]])
    """

    def __init__(self, *, max_categories: int = 32, dtype: Any = "float64") -> None:
        self.max_categories = max_categories
        self.dtype = dtype

    def fit(self, X: Any, y: Any = None) -> Self:
        table = _as_table(X)
        self.feature_names_in_ = table.columns.to_numpy(dtype=object)
        self.n_features_in_ = table.shape[1]
        self.columns_ = [
            _Number.fit(column)
            if holds_numbers(column)
            else _Category.fit(column, self.max_categories)
            for _, column in table.items()
        ]
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        table = _as_table(X)
        if absent := [name for name in self.feature_names_in_ if name not in table.columns]:
            raise InputError(f"X lacks columns that fit saw: {absent}.")
        width = sum(encoder.width for encoder in self.columns_)
        matrix = np.zeros((len(table), width), dtype=self.dtype)
        start = 0
        for name, encoder in zip(self.feature_names_in_, self.columns_, strict=True):
            encoder.write(table[name], matrix, start)
            start += encoder.width
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        check_is_fitted(self)
        pairs = zip(self.feature_names_in_, self.columns_, strict=True)
        return np.array([n for name, encoder in pairs for n in encoder.names(name)], dtype=object)


@dataclass(frozen=True)
class _Number:
    mean: float
    scale: float
    width = 1

    @classmethod
    def fit(cls, column: "pd.Series[Any]") -> Self:
        values = _numbers(column)
        values = values[~np.isnan(values)]
        if not values.size or values.min() == values.max():
            # No weight can be learned for a constant column, so it stays at 0 on new rows too.
            return cls(0.0, np.inf)
        return cls(float(values.mean()), float(values.std()))

    def write(self, column: "pd.Series[Any]", matrix: Floats, start: int) -> None:
        values = (_numbers(column) - self.mean) / self.scale
        values[np.isnan(values)] = 0
        matrix[:, start] = values

    def names(self, name: object) -> list[str]:
        return [str(name)]


@dataclass(frozen=True)
class _Category:
    kept: "pd.Index[Any]"

    @property
    def width(self) -> int:
        return len(self.kept)

    @classmethod
    def fit(cls, column: "pd.Series[Any]", limit: int) -> Self:
        codes, categories = _codes(column)
        counts = np.bincount(codes[codes >= 0], minlength=len(categories))
        frequent = np.argsort(-counts, kind="stable")[:limit]
        return cls(categories[np.sort(frequent[counts[frequent] > 0])])

    def write(self, column: "pd.Series[Any]", matrix: Floats, start: int) -> None:
        if not self.width:
            return
        codes, categories = _codes(column)
        # Categories are matched once, not row by row. The last entry serves the missing code, -1.
        offset = np.append(self.kept.get_indexer(categories), -1).take(codes)
        row_starts = np.arange(start, matrix.size, matrix.shape[1])
        matrix.ravel()[row_starts + np.maximum(offset, 0)] = offset >= 0

    def names(self, name: object) -> list[str]:
        return [f"{name}={category}" for category in self.kept]


def _as_table(X: Any) -> pd.DataFrame:
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    if not table.columns.is_unique:
        repeated = table.columns[table.columns.duplicated()].tolist()
        raise InputError(f"X repeats the column names {repeated}. Rename them.")
    return table


def holds_numbers(column: "pd.Series[Any]") -> bool:
    numeric = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}
    return pd.api.types.infer_dtype(column) in numeric


def _numbers(column: "pd.Series[Any]") -> Floats:
    try:
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {column.name!r} must hold numbers: {error}") from None
    if n_infinite := np.count_nonzero(np.isinf(values)):
        raise InputError(f"The column {column.name!r} has {n_infinite:,} infinite value(s).")
    return values


def _codes(column: "pd.Series[Any]") -> "tuple[Ints, pd.Index[Any]]":
    if isinstance(column.array, pd.Categorical):
        return column.array.codes, column.array.categories
    codes, categories = pd.factorize(column, sort=True)
    return codes, pd.Index(categories)
