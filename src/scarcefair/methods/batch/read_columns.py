"""The columns of X that a user's estimator reads, as numbers for our own small models.

Whatever the estimator is made of, we find those columns by trying: a column counts only if changing
it changes the scores. So an outcome or an identifier that a pipeline drops is never looked at.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from scarcefair.arrays import Floats, Ints, Matrix
from scarcefair.errors import InputError
from scarcefair.inputs import as_pandas, column_names
from scarcefair.inputs.frames import like
from scarcefair.methods.batch.user_rows import take_rows
from scarcefair.methods.encoding import TableEncoder

MOST_COLUMNS = 500
"""Wider inputs, such as hashed words, are not tried column by column, and get no companion."""
_TRIAL_ROWS = 16_384


def spread_rows(score: Floats, n_rows: int) -> Ints:
    """Return up to `n_rows` rows, evenly spaced by score. Shuffling X would give the same ones."""
    places = np.linspace(0, len(score) - 1, min(n_rows, len(score))).round().astype(np.intp)
    return score.argsort(kind="stable")[places]


def columns_read(scorer: Callable[[Any], Floats], X: Any, score: Floats) -> Ints:
    """Return the positions of the columns that affect the scores."""
    width = X.shape[1]
    sample = take_rows(X, spread_rows(score, min(_TRIAL_ROWS // width, 256)))
    own = np.arange(sample.shape[0])
    # Copy j of the sample takes column j from other rows. The last copy is left as it is.
    source = np.tile(own[:, None], (width + 1, 1, width))
    source[np.arange(width), :, np.arange(width)] = np.random.default_rng(0).permutation(own)
    try:
        scores = scorer(_gathered(sample, source.reshape(-1, width))).reshape(
            -1, width + 1, len(own)
        )
    except ValueError:  # the model takes only rows whose columns agree with one another
        return np.arange(0)
    return np.flatnonzero(abs(scores[:, :-1] - scores[:, -1:]).max(axis=(0, 2)) > 1e-6)


@dataclass(frozen=True)
class Features:
    """Turns some columns of X into a matrix of numbers."""

    positions: list[int]
    encoder: TableEncoder | None
    is_complete: bool = True
    """It could read every column that it was asked for."""

    @classmethod
    def fit(cls, X: Any, positions: list[int]) -> Self:
        if sparse.issparse(X):
            return cls(positions, None)
        with suppress(InputError):
            return cls(positions, TableEncoder().fit(_table(X, positions)))
        readable = []
        for position in positions:
            with suppress(InputError):
                TableEncoder().fit(_table(X, [position]))
                readable.append(position)
        return cls(readable, TableEncoder().fit(_table(X, readable)), is_complete=False)

    @property
    def is_narrow(self) -> bool:
        return 0 < (self.encoder.width_ if self.encoder else len(self.positions)) <= MOST_COLUMNS

    def name(self, feature: int) -> str:
        if self.encoder is None:
            return f"column {self.positions[feature]}"
        return repr(self.encoder.get_feature_names_out()[feature])

    def __call__(self, X: Any) -> Matrix:
        if self.encoder is None:
            return X[:, self.positions]
        return self.encoder.transform(_table(X, self.positions))


def _table(X: Any, positions: list[int]) -> pd.DataFrame:
    """Return these columns. One that holds a vector in each cell becomes many."""
    table = pd.DataFrame(as_pandas(X)).iloc[:, positions]
    for name, column in table.loc[:, table.dtypes == np.dtype(object)].items():
        if len(column) and isinstance(column.iloc[0], np.ndarray | list):
            with suppress(ValueError):
                items = pd.DataFrame(np.stack(column.tolist()), table.index).add_prefix(f"{name}.")
                table = pd.concat([table.drop(columns=name), items], axis=1)
    return table


def _gathered(X: Any, source: Ints) -> Any:
    """Return the table whose cell (i, j) is that of X in row `source[i, j]` and column j."""
    if column_names(X) is not None:
        columns = (column for _, column in as_pandas(X).items())
        taken = [
            c.take(rows).reset_index(drop=True) for c, rows in zip(columns, source.T, strict=True)
        ]
        return like(X, pd.concat(taken, axis=1))
    if isinstance(X, np.ndarray):
        return np.take_along_axis(X, source, axis=0)
    return type(X)(np.take_along_axis(X.toarray(), source, axis=0))
