"""Work on a round's rows that, where they are sparse, costs their entries and not their width."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from scarcefair.arrays import Floats, Ints, Matrix

Index = Ints | slice | int
ALL = slice(None)


class Gradient(NamedTuple):
    """A gradient summed over rows, without the L2 penalty. It is zero except `at` these weights."""

    summed: Floats
    at: Index = ALL


class SparseRows:
    """A CSR matrix that finds the columns it uses once, for the forward and the backward pass."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.shape = matrix, matrix.shape

    def __getitem__(self, rows: slice) -> "SparseRows":
        # SciPy's own slicing tests every entry's column, and takes three times as long.
        start, stop, _ = rows.indices(self.shape[0])
        X, ends = self.matrix, self.matrix.indptr[start : stop + 1]
        parts = X.data[ends[0] : ends[-1]], X.indices[ends[0] : ends[-1]], ends - ends[0]
        return SparseRows(sparse.csr_array(parts, shape=(stop - start, self.shape[1])))

    @cached_property
    def packed(self) -> tuple[Index, Matrix]:
        """The columns to work on, and the matrix with those alone."""
        # Finding them pays only where there are fewer entries than columns.
        if len(self.matrix.data) >= self.shape[1]:
            return ALL, self.matrix
        return without_empty_columns(self.matrix)

    @cached_property
    def packed_transpose(self) -> Matrix:
        return self.packed[1].T


def wrapped(X: Matrix) -> Matrix:
    """Return dense rows as they are, and sparse ones as `SparseRows`."""
    return X if isinstance(X, (np.ndarray, SparseRows)) else SparseRows(X)


def unwrapped(X: Matrix) -> Matrix:
    return X.matrix if isinstance(X, SparseRows) else X


def stacked(blocks: list[Matrix]) -> Matrix:
    """Return the blocks' rows as one matrix, which is sparse if any of them is."""
    if all(isinstance(block, np.ndarray) for block in blocks):
        return np.vstack(blocks)
    return sparse.vstack([sparse.csr_array(unwrapped(block)) for block in blocks], format="csr")


def without_empty_columns(X: Matrix) -> tuple[Ints, Matrix]:
    """Return the columns of a sparse X that hold an entry, and X with those alone."""
    columns, places = _distinct(X.indices, X.shape[1])
    return columns, sparse.csr_array((X.data, places, X.indptr), shape=(X.shape[0], len(columns)))


def weight_gradient(X: Matrix, slopes: Floats) -> Gradient:
    """Return X' slopes: the gradient in W, given the slopes in X W."""
    if isinstance(X, np.ndarray):
        return Gradient(X.T @ slopes)
    return Gradient(X.packed_transpose @ slopes, X.packed[0])


def _distinct(indices: Ints, width: int) -> tuple[Ints, Ints]:
    """Do what `np.unique(return_inverse=True)` does, in no order and in linear time."""
    indices, entries = indices.astype(np.intp), np.arange(len(indices), dtype=np.int32)
    # Left uninitialised, so it costs nothing but the slots that are written.
    slots = np.empty(width, dtype=np.int32)
    slots[indices] = entries
    distinct = indices.compress(slots.take(indices) == entries)
    slots[distinct] = entries[: len(distinct)]
    return distinct, slots.take(indices)
