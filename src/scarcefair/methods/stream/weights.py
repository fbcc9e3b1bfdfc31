"""Weights that step down a gradient. On sparse rows only the columns in use are touched."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from scarcefair.arrays import Floats, Ints, Matrix

OPTIMIZERS = ("adagrad", "sgd")

Index = Ints | slice
ALL = slice(None)


class Gradient(NamedTuple):
    summed: Floats
    """Summed over the rows, and without the L2 penalty."""
    weights: Floats
    """The weights at which it was taken."""
    at: Index


class Weights:
    """An array with its optimiser's state, indexed along the first axis.

    The L2 penalty shrinks every weight at every step. That is put off until a weight is next
    read: a clock sums the shrinkage due, and each weight remembers when it was last paid.
    """

    def __init__(
        self,
        values: Floats,
        optimizer: str,
        *,
        l2: float = 0.0,
        pace: float = 1.0,
        damping: float = 1.0,
    ) -> None:
        self.shape = values.shape
        self.l2 = l2
        self.pace = pace
        """AdaGrad moves every weight about as far, whatever its input: this scales the move."""
        self.damping = damping
        """Added to AdaGrad's sum of squares, or one faint gradient would earn a full step."""
        self._values = values
        self._squares = np.zeros_like(values) if optimizer == "adagrad" else None
        self._lead: Floats | None = None
        self._lead_scale = 1.0
        self._n_steps = 0
        self._clock = 0.0
        self._paid = np.zeros((len(values) if l2 else 0,) + (1,) * (values.ndim - 1))

    def read(self, at: Index = ALL) -> Floats:
        if not self.l2:
            return self._values[at]
        due = (self._paid[at] - self._clock).astype(self._values.dtype, copy=False)
        if self._squares is not None:
            due = due / np.sqrt(self._squares[at] + self.damping)
        weights: Floats = self._values[at] * np.exp(due)
        return weights

    def write(self, values: Floats) -> None:
        self._values[:] = values
        self._paid[:] = self._clock

    def average(self, at: Index = ALL) -> Floats:
        """Return the running average of the weights, which is the weights if none is kept."""
        if self._lead is None:
            return self.read(at)
        return self.read(at) - self._lead_scale * self._lead[at]

    def step(self, gradient: Gradient, n_rows: int, size: float, kept: float = 0.0) -> None:
        """Take one step. The running average becomes `kept` * itself + (1 - kept) * weights."""
        summed, weights, at = gradient
        self._n_steps += 1
        if self._squares is None:
            size /= n_rows * math.sqrt(self._n_steps)
            move = summed * size
        else:
            # The sum, not the mean, so that a row counts the same in a round of any size.
            size *= self.pace
            move = summed * summed
            move += self._squares[at]
            self._squares[at] = move
            move += self.damping
            np.divide(summed, np.sqrt(move, out=move), out=move)
            move *= size
        moved = np.subtract(weights, move, out=move)
        if kept:
            self._follow(moved - (self._values[at] if self.l2 else weights), at, kept)
        self._values[at] = moved
        if self.l2:
            self._paid[at] = self._clock
            self._clock += self.l2 * size * n_rows

    def _follow(self, change: Floats, at: Index, kept: float) -> None:
        """Track how far the weights lead their average. One scale fades all of that at once."""
        if self._lead is None:
            self._lead = np.zeros_like(self._values)
        change /= self._lead_scale
        self._lead[at] += change
        self._lead_scale *= kept
        if self._lead_scale < 1e-12:
            self._lead *= self._lead_scale
            self._lead_scale = 1.0


def used_columns(X: Matrix, dtype: type) -> tuple[Index, Any]:
    """Return the columns that hold an entry, and X with those alone, in time linear in entries."""
    if isinstance(X, np.ndarray):
        return ALL, X.astype(dtype, copy=False)
    indices, entries = X.indices.astype(np.intp), np.arange(len(X.indices), dtype=np.int32)
    # Left uninitialised, so it costs nothing but the slots that are written.
    slots = np.empty(X.shape[1], dtype=np.int32)
    slots[indices] = entries
    columns = indices.compress(slots.take(indices) == entries)
    slots[columns] = entries[: len(columns)]
    narrow = (X.data.astype(dtype, copy=False), slots.take(indices), X.indptr)
    return columns, sparse.csr_array(narrow, shape=(X.shape[0], len(columns)))
