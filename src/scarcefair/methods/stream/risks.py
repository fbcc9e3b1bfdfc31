"""Classification risks that need no negative label, as functions of real-valued scores.

Scores may have leading axes, such as the heads of a network: rows are always the last axis.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import expit

from scarcefair.arrays import Bools, Floats


class Term(Protocol):
    """One summand of an objective, on fixed rows."""

    def value(self, scores: Floats, /) -> Any:
        """Return the mean over the rows."""

    def slopes(self, scores: Floats, /) -> Floats:
        """Return each row's derivative: the gradient of `value`, times the number of rows."""


@dataclass(slots=True)
class Objective:
    """A sum of terms on the same rows."""

    terms: list[Term]

    def value(self, scores: Floats) -> Any:
        return sum(term.value(scores) for term in self.terms)

    def slopes(self, scores: Floats) -> Floats:
        slopes = self.terms[0].slopes(scores)
        for term in self.terms[1:]:
            slopes += term.slopes(scores)
        return slopes


@dataclass(frozen=True)
class Loss:
    value: Callable[[Floats], Floats]
    """l(z), of the margin z."""
    slope: Callable[[Floats, Floats | float], Floats]
    """Given f and y, the derivative of y * l(f) + (1 - y) * l(-f), for any real y."""


def _softplus(z: Floats) -> Floats:
    """Return log(1 + exp(z)), several times faster than `np.logaddexp` does."""
    return np.log1p(np.exp(-np.abs(z))) + np.maximum(z, 0)


LOSSES = {
    "double_hinge": Loss(
        lambda z: np.maximum(-z, np.maximum(0, (1 - z) / 2)),
        lambda f, y: np.copysign(np.abs(f) > 1, f) / 2 + (0.5 - y),
    ),
    "logistic": Loss(lambda z: _softplus(-z), lambda f, y: expit(f) - y),
    "squared": Loss(lambda z: (1 - z) ** 2 / 4, lambda f, y: (f + 1) / 2 - y),
    "sigmoid": Loss(lambda z: expit(-z), lambda f, y: (1 - 2 * y) * expit(f) * expit(-f)),
}

RISKS = ("upu", "nnpu", "likelihood")


@dataclass(slots=True)
class UnbiasedRisk:
    """R+ + R-: the mean of `positive * l(f) + (1 - positive) * l(-f)`.

    With `positive` = y it is the fully labeled risk. With flag / flag rate, whose expectation is
    y, it is the unbiased PU risk (du Plessis et al. 2015), however few the rows.
    """

    loss: Loss
    positive: Floats

    def value(self, scores: Floats) -> Any:
        loss, positive = self.loss.value, self.positive
        return (loss(scores) @ positive + loss(-scores) @ (1 - positive)) / len(positive)

    def slopes(self, scores: Floats) -> Floats:
        return self.loss.slope(scores, self.positive)


@dataclass(slots=True)
class NegativeRisk:
    """The mean of `negative * l(-f)`. With `negative` = 1 - flag / flag rate it is R-."""

    loss: Loss
    negative: Floats

    def value(self, scores: Floats) -> Any:
        return self.loss.value(-scores) @ self.negative / len(self.negative)

    def slopes(self, scores: Floats) -> Floats:
        return self.negative * self.loss.slope(scores, 0.0)


@dataclass(slots=True)
class NonNegativeRisk:
    """R+ + max(R-, 0) (Kiryo et al. 2017), for rows that are enough to tell the sign of R-."""

    loss: Loss
    positive: Floats

    def value(self, scores: Floats) -> Any:
        shortfall = np.maximum(self._correction().value(scores), 0)
        return UnbiasedRisk(self.loss, self.positive).value(scores) + shortfall

    def slopes(self, scores: Floats) -> Floats:
        correction = self._correction()
        corrected: Floats = (correction.value(scores) > 0)[..., None] * correction.slopes(scores)
        return UnbiasedRisk(self.loss, self.positive).slopes(scores) + corrected

    def _correction(self) -> NegativeRisk:
        return NegativeRisk(self.loss, self.positive - 1)


class RunningNegativeRisk:
    """nnPU on a stream. A small round's own R- is mostly noise, so a running mean is tested."""

    MEMORY = 1000

    def __init__(self) -> None:
        self._sum = 0.0

    def add(self, loss: Loss, negative: Floats, scores: Floats, n_rows: int) -> None:
        """Record `n_rows` new rows, or with 0 a change in the weights of earlier ones."""
        self._sum *= max(0.0, 1 - n_rows / self.MEMORY)
        self._sum += float(negative @ loss.value(-scores))

    def risk(self, loss: Loss, positive: Floats) -> Term:
        """Return what to step down: uPU, or -R- while R- is negative."""
        if self._sum >= 0:
            return UnbiasedRisk(loss, positive)
        return NegativeRisk(loss, positive - 1)


@dataclass(slots=True)
class FlagLikelihood:
    """The log loss of the flags, where P(flag | x) = flag rate * sigmoid(f).

    It is not convex, but unlike uPU it is bounded below and gives no row a negative weight.
    With a flag rate of 1 it is logistic regression.
    """

    flagged: Bools
    flag_rate: Floats | float

    def value(self, scores: Floats) -> Any:
        with np.errstate(divide="ignore"):
            unflagged = _softplus(scores + np.log1p(-self.flag_rate))
        evidence = np.where(self.flagged, scores + np.log(self.flag_rate), unflagged)
        return (_softplus(scores) - evidence).mean(axis=-1)

    def slopes(self, scores: Floats) -> Floats:
        odds = np.exp(np.minimum(scores, 300, dtype=np.float64))
        missed = odds * (1 - self.flag_rate)
        # P(y = 1 | x) - P(y = 1 | x, flag)
        slopes: Floats = odds / (1 + odds) - np.maximum(missed / (1 + missed), self.flagged)
        return slopes
