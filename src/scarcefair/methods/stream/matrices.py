"""Work on a round's rows that, where they are sparse, costs their entries and not their width."""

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


def stacked(blocks: list[Matrix]) -> Matrix:
    """Return the blocks' rows as one matrix, which is sparse if any of them is."""
    if all(isinstance(block, np.ndarray) for block in blocks):
        return np.vstack(blocks)
    return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")


def is_mostly_unused(X: Matrix) -> bool:
    """Say whether finding the columns that hold an entry costs less than working on them all."""
    return not isinstance(X, np.ndarray) and len(X.data) < X.shape[1]


def without_empty_columns(X: Matrix) -> tuple[Ints, Matrix]:
    """Return the columns of a sparse X that hold an entry, and X with those alone."""
    columns, places = _distinct(X.indices, X.shape[1])
    return columns, sparse.csr_array((X.data, places, X.indptr), shape=(X.shape[0], len(columns)))


def weight_gradient(X: Matrix, slopes: Floats) -> Gradient:
    """Return X' slopes: the gradient in W, given the slopes in X W."""
    if not is_mostly_unused(X):
        return Gradient(X.T @ slopes)
    if slopes.ndim > 1:
        columns, X = without_empty_columns(X)
        return Gradient(X.T @ slopes, columns)
    indices, data, lengths = X.indices, X.data, X.indptr[1:] - X.indptr[:-1]
    # Under a hinge most rows soon have no slope, and their entries need not be looked at.
    if 2 * len(rows := slopes.nonzero()[0]) < len(slopes):
        slopes, lengths = slopes[rows], lengths[rows]
        entries = (X.indptr[1:][rows] - lengths.cumsum()).repeat(lengths)
        entries += np.arange(len(entries))
        indices, data = indices.take(entries), data.take(entries)
    columns, places = _distinct(indices, X.shape[1])
    summed = np.bincount(places, slopes.repeat(lengths) * data)
    return Gradient(summed.astype(np.float64, copy=False), columns)


def _distinct(indices: Ints, width: int) -> tuple[Ints, Ints]:
    """Do what `np.unique(return_inverse=True)` does, in no order and in linear time."""
    indices, entries = indices.astype(np.intp), np.arange(len(indices), dtype=np.int32)
    # Left uninitialised, so it costs nothing but the slots that are written.
    slots = np.empty(width, dtype=np.int32)
    slots[indices] = entries
    distinct = indices.compress(slots.take(indices) == entries)
    slots[distinct] = entries[: len(distinct)]
    return distinct, slots.take(indices)
