"""Users' rounds as numeric matrices, in a stream whose first round may be a single row."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from scarcefair.arrays import Floats, Matrix
from scarcefair.errors import InputError
from scarcefair.methods.encoding import holds_numbers

MAX_CATEGORIES = 64
_ORDINARY = 2.0
"""A column whose mean and standard deviation are within this is left as it is."""
_FAINT = 0.4
"""A column that varies by less than this share of a typical value is raised to it."""
_OUTLIER = 100.0
"""Scaled values are cut off here in training, so that one wild cell cannot flatten a column."""
_WATCHED_ROWS = 1000


class Checked(NamedTuple):
    X: Any
    """The table, or else the matrix."""
    numbers: Matrix
    """The numeric columns."""
    energy: float
    """The sum of their squares. One quick product finds both gaps and large values."""


class StreamEncoder:
    """Brings columns to a common scale, and one-hot encodes a table's text columns.

    Columns are centred and scaled by running moments, and only as far as `_ORDINARY` or `_FAINT`,
    so that indicators, embeddings and standardised numbers pass at no cost. Sparse rows always do.
    """

    def __init__(self, X: Any) -> None:
        self.names = X.columns if isinstance(X, pd.DataFrame) else None
        self._slots: dict[Any, dict[Any, int]] = {}
        """For each text column, the indicator of each category, in order of arrival."""
        if self.names is None:
            self.n_columns = _as_matrix(X).shape[1]
        elif not self.names.is_unique:
            raise InputError("X repeats a column name. Rename the columns.")
        else:
            self.n_columns = len(self.names)
            self._slots = {name: {} for name in X if not holds_numbers(X[name])}
        n_numbers = self.n_columns - len(self._slots)
        self.width = n_numbers + MAX_CATEGORIES * len(self._slots)
        self._count, self._mean, self._squares = np.zeros((3, n_numbers))
        self._is_whole = np.ones(n_numbers, dtype=bool)
        self._n_rows = 0
        self._change: tuple[Floats, Floats] | None = None

    def check(self, X: Any) -> Checked:
        is_table = self.names is not None and isinstance(X, pd.DataFrame)
        numbers = self._table_numbers(X) if is_table else _as_matrix(X)
        if not is_table and (numbers.shape[1] != self.n_columns or self._slots):
            table = " The first round was a DataFrame: pass one again." if self._slots else ""
            raise InputError(
                f"X has {numbers.shape[1]} features, but OnlinePUClassifier is expecting "
                f"{self.n_columns} features as input.{table}"
            )
        entries = numbers.ravel("K") if isinstance(numbers, np.ndarray) else numbers.data
        energy = float(np.vdot(entries, entries))
        if not math.isfinite(energy):
            _refuse_non_finite(entries, allow_gaps=is_table)
        return Checked(X if is_table else numbers, numbers, energy)

    def learn(self, rows: Checked) -> Matrix:
        """Take in the rows' moments and categories, and return them as a matrix to train on."""
        for name, slots in self._slots.items():
            new = [category for category in rows.X[name].dropna().unique() if category not in slots]
            for category in new[: MAX_CATEGORIES - len(slots)]:
                slots[category] = len(slots)
        if not isinstance(rows.numbers, np.ndarray) or (
            self._change is None
            and self._n_rows >= _WATCHED_ROWS
            and rows.energy <= 2 * _ORDINARY**2 * rows.numbers.size
        ):
            return self.encode(rows)
        self._watch(rows.numbers[:: 1 + len(rows.numbers) // (2 * _WATCHED_ROWS)])
        return self.encode(rows).clip(-_OUTLIER, _OUTLIER)

    def encode(self, rows: Checked) -> Matrix:
        numbers = rows.numbers
        if math.isnan(rows.energy):
            numbers = np.where(np.isnan(numbers), self._mean, numbers)
        if self._change is not None:
            dense = numbers if isinstance(numbers, np.ndarray) else numbers.toarray()
            numbers = dense - self._change[0]
            numbers /= self._change[1]
        return self._with_indicators(numbers, rows.X) if self._slots else numbers

    def _table_numbers(self, table: pd.DataFrame) -> Floats:
        assert self.names is not None
        if not table.columns.equals(self.names):
            raise InputError(
                f"X has the columns {list(table.columns)}, but the first round had "
                f"{list(self.names)}. Pass the same columns, in the same order."
            )
        if table.empty:
            raise InputError(f"X is empty: its shape is {table.shape}.")
        for name, slots in self._slots.items():
            if not slots and holds_numbers(table[name]) and table[name].notna().any():
                raise InputError(
                    f"The column {name!r} holds numbers, but was empty in the first round and "
                    "taken for text. Start afresh, and give it a numeric dtype there."
                )
        numbers = table.drop(columns=list(self._slots)) if self._slots else table
        try:
            return numbers.to_numpy(dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"A column that held numbers in the first round: {error}") from None

    def _watch(self, numbers: Floats) -> None:
        """Update each column's moments (Chan et al. 1979), passing over gaps."""
        deviations = numbers - self._mean
        is_gap = np.isnan(deviations)
        deviations[is_gap] = 0
        scale = 1.0 if self._change is None else self._change[1]
        limit = np.where(self._count > 0, _OUTLIER * scale, np.inf)
        deviations.clip(-limit, limit, out=deviations)
        self._n_rows += len(numbers)
        self._count += len(numbers) - is_gap.sum(axis=0)
        count, total = np.maximum(self._count, 1), deviations.sum(axis=0)
        self._mean += total / count
        self._squares += np.einsum("ij,ij->j", deviations, deviations) - total**2 / count
        self._is_whole &= ((numbers == numbers.round()) | is_gap).all(axis=0)
        self._change = self._shift_and_scale(np.sqrt(np.maximum(self._squares / count, 0)))

    def _shift_and_scale(self, spread: Floats) -> tuple[Floats, Floats] | None:
        sizes = np.minimum(np.hypot(self._mean, spread), _ORDINARY)
        least = _FAINT * np.linalg.norm(sizes) / math.sqrt(len(sizes) or 1)
        scale = np.maximum(spread / _ORDINARY, 1)
        # A rare indicator varies little, but in full steps. A constant varies by rounding alone.
        is_faint = ~self._is_whole & (spread < least) & (spread > 1e-6 * (least + abs(self._mean)))
        scale[is_faint] = spread[is_faint] / least
        reach = _ORDINARY * np.minimum(scale, 1) ** 2
        shift = self._mean - np.clip(self._mean, -reach, reach)
        return (shift, scale) if shift.any() or (scale != 1).any() else None

    def _with_indicators(self, numbers: Floats, table: pd.DataFrame) -> Floats:
        matrix = np.zeros((len(table), self.width))
        matrix[:, : numbers.shape[1]] = numbers
        starts = range(numbers.shape[1], self.width, MAX_CATEGORIES)
        for start, (name, slots) in zip(starts, self._slots.items(), strict=True):
            codes, categories = pd.factorize(table[name].array)
            slot = np.array([*(slots.get(category, -1) for category in categories), -1])[codes]
            rows = np.flatnonzero(slot >= 0)
            matrix[rows, start + slot[rows]] = 1
        return matrix


def _as_matrix(X: Any) -> Matrix:
    # A small round takes less time to learn from than to pass through `check_array`.
    is_matrix = type(X) in (np.ndarray, sparse.csr_array, sparse.csr_matrix)
    if is_matrix and X.ndim == 2 and X.dtype.char in "fd" and 0 not in X.shape:
        return X
    floats = [np.float64, np.float32]
    return check_array(X, accept_sparse="csr", dtype=floats, ensure_all_finite=False)


def _refuse_non_finite(entries: Floats, *, allow_gaps: bool) -> None:
    if n_bad := np.count_nonzero(np.isinf(entries) if allow_gaps else ~np.isfinite(entries)):
        raise InputError(
            f"X has {n_bad:,} NaN or infinite value(s). Gaps are accepted only in a DataFrame."
        )
