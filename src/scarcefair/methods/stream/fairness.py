"""The convex fairness loss and the positive-rate penalty of Jung and Wang (2024).

Both are sums of means over cells, a cell being one group's positives or its negatives. A row
enters its group's positive cell with the weight `positive`, which is its label or its flag over
the flag rate, and the negative cell with the rest. Tables of cells are group x label.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.special import expit

from scarcefair.arrays import Bools, Floats, Ints
from scarcefair.methods.stream.histogram import CENTRES, N_BINS, Histogram
from scarcefair.methods.stream.rates import by_label
from scarcefair.methods.stream.risks import Term
from scarcefair.metrics import Criterion

FORMS = ("combined", "separate")

Cells = list[list[float]]

_MIN_CELL = 10
"""A cell with fewer rows than this has no rate worth acting on."""
_WORSE = (1, -1)
"""A rising FPR and a falling TPR are what the penalty resists."""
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
        hinges = np.maximum(1 + scores, 0) @ self.high + np.maximum(1 - scores, 0) @ self.low
        return hinges / len(self.high) - self.offset

    def slopes(self, scores: Floats) -> Floats:
        return self.high * (scores > -1) - self.low * (scores < 1)


@dataclass(slots=True)
class RatePenalty:
    """The sum of FPR - best FPR and best TPR - TPR where positive, on sigmoid-smoothed rates."""

    weight: Floats
    offset: float

    def value(self, scores: Floats) -> Any:
        return expit(scores) @ self.weight / len(self.weight) - self.offset

    def slopes(self, scores: Floats) -> Floats:
        smoothed = expit(scores)
        return self.weight * smoothed * (1 - smoothed)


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
        self.criterion, self.sign = criterion, sign
        self._gaps: list[tuple[int, ...]] = [(0, 1)]
        """For each gap that is bounded, the labels whose rates it sums."""
        if criterion == "equal_opportunity":
            self._gaps = [(1,)]
        elif criterion == "equalized_odds" and form == "separate":
            self._gaps = [(0,), (1,)]
        self.strength, self.penalty = strength, penalty
        self.histogram = Histogram(n_groups, share=0.1, memory=50_000)
        self._best: dict[tuple[int, int], float] = {}
        """By group and label, the least FPR and the least minus TPR so far."""

    def refresh(self, flag_rate: Floats) -> None:
        """Read the cells' shares, the gaps' signs and the worsened rates from the histogram."""
        summaries = by_label(self.histogram.by_flag() @ _SUMMARIES, flag_rate)
        # This runs in most rounds, on a few cells, where lists are much faster than arrays.
        sizes, accepted, smoothed = summaries.transpose(2, 0, 1).tolist()
        weights = np.zeros((3, len(sizes), 2))
        self._gap_offset = self._weigh_gaps(sizes, accepted, weights[0], weights[1])
        if self.penalty:
            self._penalty_offset = self._weigh_worsened(sizes, smoothed, weights[2])
        # An unflagged row is in the negative cell alone. A flagged one is 1 / c in the positive.
        weights[..., 1] = weights[..., 0] + (weights[..., 1] - weights[..., 0]) / flag_rate
        self._weights = weights.reshape(3, -1)

    def terms(self, flagged: Bools, group: Ints) -> list[Term]:
        """Return the terms on these rows, as of the last refresh."""
        weights = self._weights.take(2 * group + flagged, axis=1)
        terms: list[Term] = [GapBound(weights[0], weights[1], self._gap_offset)]
        if self.penalty:
            terms.append(RatePenalty(weights[2], self._penalty_offset))
        return terms

    def _weigh_gaps(self, sizes: Cells, accepted: Cells, high: Floats, low: Floats) -> float:
        """Weigh, for each gap, the cells with the highest and the lowest rate. Return the offset.

        Dividing by a running share, and not by the round's own total, keeps the mean unbiased.
        """
        n_rows, offset = sum(map(sum, sizes)), 0.0
        is_parity = self.criterion == "demographic_parity"
        if is_parity:
            sizes, accepted = ([[sum(pair)] * 2 for pair in cells] for cells in (sizes, accepted))
        for labels in self._gaps:
            rates = {
                group: sum([accepted[group][label] / size[label] for label in labels])
                for group, size in enumerate(sizes)
                if min(size[labels[0]], size[labels[-1]]) >= _MIN_CELL
            }
            if self.sign is not None:
                # Rates that rise or fall with the group's code pin the branch.
                rates = {group: self.sign * group for group in rates}
            if len(set(rates.values())) < 2:
                continue
            for weights, extreme in (high, max), (low, min):
                group = extreme(rates, key=rates.__getitem__)
                for label in labels:
                    weights[group, label] = self.strength * (n_rows / sizes[group][label])
            offset += self.strength * (1 if is_parity else len(labels))
        return offset

    def _weigh_worsened(self, sizes: Cells, smoothed: Cells, weights: Floats) -> float:
        """Weigh the cells whose rate is worse than its best so far. Return the offset."""
        n_rows, offset = sum(map(sum, sizes)), 0.0
        for cell in product(range(len(sizes)), (0, 1)):
            group, label = cell
            if (size := sizes[group][label]) < _MIN_CELL:
                continue
            badness = _WORSE[label] * min(max(smoothed[group][label] / size, 0), 1)
            if badness > self._best.get(cell, badness):
                weights[cell] = self.penalty * (n_rows / size) * _WORSE[label]
                offset += self.penalty * self._best[cell]
            else:
                self._best[cell] = badness
        return offset
