"""Work on a round's rows that, where they are sparse, costs their entries and not their width."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from scarcefair.arrays import Floats, Ints, Matrix

Index = Ints | slice | int
ALL = slice(None)

_FEW_ENTRIES = 5000
"""With fewer, making a SciPy matrix takes longer than a product by `np.bincount`."""


class Gradient(NamedTuple):
    """A gradient summed over rows, without the L2 penalty. It is zero except `at` these weights."""

    summed: Floats
    at: Index = ALL


class SparseRows:
    """The arrays of a CSR matrix. It finds the columns in use once, for both passes of a step."""

    def __init__(self, data: Floats, indices: Ints, indptr: Ints, width: int) -> None:
        self.data, self.indices, self.indptr = data, indices, indptr
        self.shape = len(indptr) - 1, width

    def __getitem__(self, rows: slice) -> "SparseRows":
        """Return a view, where SciPy would copy the rows and test each entry's column."""
        start, stop, _ = rows.indices(self.shape[0])
        ends = self.indptr[start : stop + 1]
        at = slice(ends[0], ends[-1])
        return SparseRows(self.data[at], self.indices[at], ends - ends[0], self.shape[1])

    @property
    def columns(self) -> Index:
        """The columns to work on. Both products leave the others out."""
        return self._packing[0]

    def times(self, weights: Floats) -> Any:
        """Return X W, given the rows of W for `columns`."""
        if weights.ndim == 1 and 0 < len(self.data) < _FEW_ENTRIES:
            products = self.data * weights.take(self._packing[1])
            return np.bincount(self._row_of_entry, products, self.shape[0])
        return self._packed[0] @ weights

    def transposed_times(self, slopes: Floats) -> Any:
        """Return the rows of X' slopes for `columns`."""
        if slopes.ndim == 1 and 0 < len(self.data) < _FEW_ENTRIES:
            _, places, width = self._packing
            return np.bincount(places, self.data * slopes.take(self._row_of_entry), width)
        return self._packed[1] @ slopes

    @cached_property
    def _packing(self) -> tuple[Index, Ints, int]:
        """The columns, each entry's place among them, and their number."""
        # Finding the columns in use pays only where there are fewer entries than columns.
        if len(self.data) >= self.shape[1]:
            return ALL, self.indices, self.shape[1]
        columns, places = _distinct(self.indices, self.shape[1])
        return columns, places, len(columns)

    @cached_property
    def _packed(self) -> tuple[Matrix, Matrix]:
        _, places, width = self._packing
        X = sparse.csr_array((self.data, places, self.indptr), shape=(self.shape[0], width))
        return X, X.T

    @cached_property
    def _row_of_entry(self) -> Ints:
        return np.arange(self.shape[0]).repeat(self.indptr[1:] - self.indptr[:-1])


def wrapped(X: Matrix) -> Matrix:
    """Return dense rows as they are, and sparse ones as `SparseRows`."""
    if isinstance(X, (np.ndarray, SparseRows)):
        return X
    return SparseRows(X.data, X.indices, X.indptr, X.shape[1])


def as_csr(X: Matrix) -> Matrix:
    parts = X if isinstance(X, np.ndarray) else (X.data, X.indices, X.indptr)
    return sparse.csr_array(parts, shape=X.shape)


def stacked(blocks: list[Matrix]) -> Matrix:
    """Return the blocks' rows as one matrix, which is sparse if any of them is."""
    if all(isinstance(block, np.ndarray) for block in blocks):
        return np.vstack(blocks)
    return sparse.vstack([as_csr(block) for block in blocks], format="csr")


def weight_gradient(X: Matrix, slopes: Floats) -> Gradient:
    """Return X' slopes: the gradient in W, given the slopes in X W."""
    if isinstance(X, np.ndarray):
        return Gradient(X.T @ slopes)
    return Gradient(X.transposed_times(slopes), X.columns)


def _distinct(indices: Ints, width: int) -> tuple[Ints, Ints]:
    """Do what `np.unique(return_inverse=True)` does, in no order and in linear time."""
    indices, entries = indices.astype(np.intp), np.arange(len(indices), dtype=np.int32)
    # Left uninitialised, so it costs nothing but the slots that are written.
    slots = np.empty(width, dtype=np.int32)
    slots[indices] = entries
    distinct = indices.compress(slots.take(indices) == entries)
    slots[distinct] = entries[: len(distinct)]
    return distinct, slots.take(indices)
