"""The convex fairness loss and the positive-rate penalty of Jung and Wang (2024).

Both are sums of means over cells, a cell being one group's positives or its negatives. A row
enters its group's positive cell with the weight `positive`, which is its label or its flag over
the flag rate, and the negative cell with the rest. Tables of cells are group x label.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from scarcefair.arrays import Bools, Floats, Ints
from scarcefair.methods.stream.histogram import CENTRES, N_BINS, Histogram
from scarcefair.methods.stream.rates import by_label
from scarcefair.methods.stream.risks import Term
from scarcefair.metrics import Criterion

FORMS = ("combined", "separate")

_MIN_CELL = 10
"""A cell with fewer rows than this has no rate worth acting on."""
_WORSE = np.array([1.0, -1.0])
"""A rising FPR and a falling TPR are what the penalty resists."""
_BOTH = np.ones((2, 2))
_SUMMARIES = np.stack([np.ones(N_BINS), CENTRES > 0, expit(CENTRES)], axis=1)


@dataclass(slots=True)
class GapBound:
    """An upper bound on gaps: E_high kappa(f) + E_low kappa(-f) - 1, kappa(z) = max(1 + z, 0).

    The paper's other branch, minus the bound with delta(z) = min(z, 1), is the same expression
    with the groups exchanged, since -delta(z) = kappa(-z) - 1.
    """

    high: Floats
    """Each row's weight in the cells whose rate is too high."""
    low: Floats
    offset: float

    def value(self, scores: Floats) -> Any:
        hinges = self.high * np.maximum(1 + scores, 0) + self.low * np.maximum(1 - scores, 0)
        return hinges.mean(axis=-1) - self.offset

    def slopes(self, scores: Floats) -> Floats:
        return self.high * (scores > -1) - self.low * (scores < 1)


@dataclass(slots=True)
class RatePenalty:
    """The sum of FPR - best FPR and best TPR - TPR where positive, on sigmoid-smoothed rates."""

    weight: Floats
    offset: float

    def value(self, scores: Floats) -> Any:
        return (self.weight * expit(scores)).mean(axis=-1) - self.offset

    def slopes(self, scores: Floats) -> Floats:
        smoothed = expit(scores)
        return self.weight * smoothed * (1 - smoothed)


def gap_signs(sizes: Floats, accepted: Floats, criterion: Criterion, form: str) -> Floats:
    """Mark, for each gap, the cell with the highest rate +1 and that with the lowest -1."""
    if criterion == "demographic_parity":
        sizes, accepted = _pooled(sizes), _pooled(accepted)
    rates: Floats = accepted / np.maximum(sizes, _MIN_CELL)
    is_known = sizes >= _MIN_CELL
    if criterion == "equal_opportunity":
        is_known[:, 0] = False
    elif criterion == "equalized_odds" and form == "combined":
        rates, is_known = _pooled(rates), _pooled(is_known) == 2
    signs = np.zeros(sizes.shape)
    signs[np.where(is_known, rates, -np.inf).argmax(axis=0), [0, 1]] += 1
    signs[np.where(is_known, rates, np.inf).argmin(axis=0), [0, 1]] -= 1
    return signs


class Fairness:
    """The two terms, and the running rates that decide which branch of each applies."""

    def __init__(
        self,
        n_groups: int,
        criterion: Criterion,
        form: str,
        strength: float,
        penalty: float,
        sign: int | None,
    ) -> None:
        self.criterion, self.form, self.sign = criterion, form, sign
        self.strength, self.penalty = strength, penalty
        self.histogram = Histogram(n_groups, share=0.1, memory=50_000)
        self._best = np.full((n_groups, 2), np.inf)
        """The least FPR and the least minus TPR so far."""

    def add_groups(self, n_new: int) -> None:
        self.histogram.add_groups(n_new)
        self._best = np.pad(self._best, [(0, n_new), (0, 0)], constant_values=np.inf)

    def refresh(self, flag_rate: Floats) -> None:
        """Read the cells' shares, the gaps' signs and the worsened rates from the histogram."""
        summaries = by_label(self.histogram.by_flag() @ _SUMMARIES, flag_rate)
        sizes, accepted, smoothed = summaries.transpose(2, 0, 1)
        if self.sign is not None:
            # Rates that rise or fall with the group's code pin the branch.
            accepted = sizes * self.sign * np.arange(len(sizes))[:, None]
        signs = gap_signs(sizes, accepted, self.criterion, self.form)
        is_parity = self.criterion == "demographic_parity"
        # Dividing by a running share, and not by the round's own total, keeps the mean unbiased.
        per_row = sizes.sum() / np.maximum(_pooled(sizes) if is_parity else sizes, _MIN_CELL)
        cells = [self.strength * per_row * (signs > 0), self.strength * per_row * (signs < 0)]
        self._gap_offset = self.strength * np.count_nonzero(signs) / (4 if is_parity else 2)
        if self.penalty:
            rates = (smoothed / np.maximum(sizes, _MIN_CELL)).clip(0, 1)
            badness = np.where(sizes >= _MIN_CELL, _WORSE * rates, np.inf)
            self._best = np.minimum(self._best, badness)
            is_worse = (badness > self._best) & (sizes >= _MIN_CELL)
            per_row = sizes.sum() / np.maximum(sizes, _MIN_CELL)
            cells.append(self.penalty * per_row * _WORSE * is_worse)
            self._penalty_offset = self.penalty * self._best[is_worse].sum()
        # An unflagged row is in the negative cell alone. A flagged one is 1 / c in the positive.
        weights = np.array(cells)
        weights[..., 1] = weights[..., 0] + (weights[..., 1] - weights[..., 0]) / flag_rate
        self._weights = weights.reshape(len(cells), -1)

    def terms(self, flagged: Bools, group: Ints) -> list[Term]:
        """Return the terms on these rows, as of the last refresh."""
        weights = self._weights.take(2 * group + flagged, axis=1)
        terms: list[Term] = [GapBound(weights[0], weights[1], self._gap_offset)]
        if self.penalty:
            terms.append(RatePenalty(weights[2], self._penalty_offset))
        return terms


def _pooled(cells: Floats | Bools) -> Floats:
    """Give both of a group's cells their sum."""
    return cells @ _BOTH
