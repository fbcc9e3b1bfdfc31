"""Weights that step down a gradient. On sparse rows only the columns in use are touched."""

import math
from typing import Any

import numpy as np

from scarcefair.arrays import Floats, Matrix
from scarcefair.methods.stream.matrices import ALL, Gradient, Index

OPTIMIZERS = ("adagrad", "sgd")


class Weights:
    """An array with its optimiser's state and its running average, indexed along the first axis.

    The L2 penalty shrinks every weight at every step. That is put off until a weight is next
    read: a clock sums the shrinkage due, and each weight remembers when it was last paid.
    """

    def __init__(
        self,
        values: Floats,
        optimizer: str,
        *,
        damping: float,
        l2: Any = 0.0,
        pace: Any = 1.0,
    ) -> None:
        """`l2` and `pace` are numbers, or have an entry for each weight if all are always used."""
        self.shape = values.shape
        self.l2, self._shrinks = l2, bool(np.any(l2))
        self.pace = pace
        """AdaGrad moves every weight about as far, whatever its input: this scales the move."""
        self.damping = damping
        """Added to AdaGrad's sum of squares, or one faint gradient would earn a full step."""
        self._values = values
        self._squares = np.zeros(values.shape, values.dtype) if optimizer == "adagrad" else None
        self._n_steps = 0
        self._sgd_rate = 0.0
        self._lead: Floats | None = None
        self._lead_scale = 1.0
        self._clock = 0.0
        self._paid = np.zeros((len(values) * self._shrinks,) + (1,) * (values.ndim - 1))
        self._last_read: tuple[Index, Floats] | None = None

    def read(self, at: Index = ALL, *, averaged: bool = False) -> Floats:
        """Return the weights, or their running average if one is kept. Do not write to them."""
        if averaged:
            weights = self._shrunk(at)
            return weights if self._lead is None else weights - self._lead_scale * self._lead[at]
        # A step reads the very weights that its forward pass did.
        if self._last_read is None or self._last_read[0] is not at:
            self._last_read = at, self._shrunk(at)
        return self._last_read[1]

    def write(self, values: Floats) -> None:
        self._values[:] = values
        self._paid[:] = self._clock
        self._lead = self._last_read = None

    def applied_to(self, X: Matrix, *, averaged: bool = False) -> Floats:
        """Return X W, for an array or `SparseRows`."""
        is_dense = isinstance(X, np.ndarray)
        weights = self.read(ALL if is_dense else X.columns, averaged=averaged)
        return X @ weights if is_dense else X.times(weights)  # type: ignore[no-any-return]

    def step(self, gradient: Gradient, n_rows: int, size: float) -> None:
        """Take one step for `n_rows` new rows. With none, it amends the steps taken before."""
        summed, at = gradient
        weights = self.read(at)
        if self._squares is None:
            if n_rows:
                self._n_steps += 1
                self._sgd_rate = 1 / (n_rows * math.sqrt(self._n_steps))
            size *= self._sgd_rate
            move = summed * -size
        else:
            # The sum, not the mean, so that a row counts the same in a round of any size.
            size = size * self.pace
            squares = summed * summed
            squares += self._squares[at]
            self._squares[at] = squares
            squares += self.damping
            move = summed / np.sqrt(squares)
            move *= -size
        if self._lead is not None:
            change = move + (weights - self._values[at]) if self._shrinks else move
            self._lead[at] += change / self._lead_scale
        move += weights
        self._values[at] = move
        self._last_read = None
        if self._shrinks:
            self._paid[at] = self._clock
            self._clock += self.l2 * size * n_rows

    def average(self, kept: float) -> None:
        """Make the running average `kept` * itself + (1 - kept) * the weights.

        What is stored is how far the weights lead their average, so one scale fades all of it.
        """
        if self._lead is None:
            self._lead = np.zeros(self.shape, self._values.dtype)
        self._lead_scale *= kept
        if self._lead_scale < 1e-12:
            self._lead *= self._lead_scale
            self._lead_scale = 1.0

    def _shrunk(self, at: Index) -> Floats:
        weights: Floats = self._values[at]
        if not self._shrinks:
            return weights
        due = (self._paid[at] - self._clock).astype(weights.dtype, copy=False)
        if self._squares is not None:
            due = due / np.sqrt(self._squares[at] + self.damping)
        return weights * np.exp(due)
