"""Per-group thresholds from a histogram of scores: the best rule that meets a criterion."""

from numbers import Real
from typing import NamedTuple

import numpy as np

from scarcefair.arrays import Floats
from scarcefair.errors import InputError, unknown_name
from scarcefair.methods.stream.calibration import positive_shares
from scarcefair.methods.stream.histogram import N_BINS, score_at
from scarcefair.metrics import Criterion, Metrics
from scarcefair.metrics.criteria import LABELS_OF, RATES_OF, gap_name

METRICS = ("kappa", "f1", "accuracy")

_PRICE = 5.0
"""A gap of 1 / _PRICE above the tolerance halves a rule's worth."""
_BORROWED_POSITIVES = 5.0
"""Each group is lent this much of the whole stream, so that one with no rows follows the rest."""
_EDGES = np.arange(N_BINS + 1.0)
_LEVELS = np.linspace(0, 1, 201)


class Goal(NamedTuple):
    """The trade-off: the best `metric` among rules whose gap is within `tolerance`."""

    criterion: Criterion = "equalized_odds"
    tolerance: float = 0.0
    metric: str = "kappa"

    def checked(self) -> "Goal":
        gap_name(self.criterion)
        if self.metric not in METRICS:
            raise unknown_name("metric", self.metric, METRICS)
        if not (isinstance(self.tolerance, Real) and self.tolerance >= 0):
            raise InputError(f"tolerance must be a number of at least 0, not {self.tolerance!r}.")
        return self


class Choice(NamedTuple):
    thresholds: Floats
    estimated: Metrics


class Curves:
    """Each group's estimated false and true positives at every position in the histogram."""

    def __init__(self, by_flag: Floats, flag_rate: Floats) -> None:
        n_rows = by_flag.sum(axis=1)
        positives = n_rows * positive_shares(by_flag, flag_rate)
        cells = np.stack([n_rows - positives, positives], axis=1)
        cells += cells.sum(axis=0) * _BORROWED_POSITIVES / max(positives.sum(), 1)
        # The sliver in every bin makes each curve strictly rising, and so invertible.
        self._accepted = np.pad((cells + 1e-9).cumsum(axis=2), [(0, 0), (0, 0), (1, 0)])
        fewest_flags = np.sort(by_flag[:, 1].sum(axis=1))[:2]
        self._noise = 0.5 * np.sqrt((1 / (fewest_flags + _BORROWED_POSITIVES)).sum())
        """About the standard error of a gap in true positive rates."""

    def choose(self, goal: Goal) -> Choice:
        """Clip each group's best rate to a window, and slide that to where the metric is best.

        That closes the gap in one rate. Equalized odds has two, and thresholds can close both
        only by predicting alike for all, so the gap that remains is paid for instead: a rule's
        worth is its gain over the best constant prediction, divided by 1 + 5 * the excess gap.
        The noise is added to that gap in quadrature, or the choice would follow its chance dips.
        """
        rates = RATES_OF[gap_name(goal.checked().criterion)]
        tolerance = min(goal.tolerance, 2.0)
        widths = np.linspace(0, tolerance, 5) if len(rates) > 1 and tolerance else [tolerance]
        free = self._best_positions(goal.metric)
        positions = np.hstack([self._windows(rate, free, w) for rate in rates for w in widths])
        candidates = self._metrics(positions)
        quality = np.nan_to_num(getattr(candidates, goal.metric))
        constant = getattr(self._metrics(np.tile([0.0, N_BINS], (len(free), 1))), goal.metric)
        excess = np.maximum(candidates.gap(goal.criterion) - tolerance, 0)
        best = np.argmax((quality - constant.max()) / (1 + _PRICE * np.hypot(excess, self._noise)))
        return Choice(score_at(positions[:, best]), Metrics(candidates.counts[best]))

    def _best_positions(self, metric: str) -> Floats:
        """Return each group's best cut with no constraint.

        It lies where P(y) is 1/2 for accuracy, F1 / 2 for F1, and for kappa that share of the way
        from the prior to 1/2. The last two depend on the best value itself, hence the iteration.
        """
        false, true = self._accepted.transpose(1, 0, 2)
        prior = true[:, -1].sum() / self._accepted[..., -1].sum()
        cut = start = {"accuracy": 0.5, "f1": 0.0, "kappa": prior}[metric]
        for _ in range(6):
            positions: Floats = _EDGES[((1 - cut) * true - cut * false).argmax(axis=1)]
            cut = start + (0.5 - start) * getattr(self._metrics(positions[:, None]), metric)[0]
        return positions

    def _windows(self, rate: str, free: Floats, width: float) -> Floats:
        """Return group x candidate positions at which the groups' rates differ by `width`."""
        curves = self._accepted[:, LABELS_OF[rate]].sum(axis=1)
        curves /= curves[:, -1:]
        wanted = curves[np.arange(len(free)), free.astype(np.intp)]
        floors = np.append(_LEVELS, wanted.min())
        clipped = np.clip(wanted[:, None], floors, floors + width)
        return np.array([np.interp(*pair, _EDGES) for pair in zip(clipped, curves, strict=True)])

    def _metrics(self, positions: Floats) -> Metrics:
        below = np.minimum(positions.astype(np.intp), N_BINS - 1).T
        groups = np.arange(len(positions))
        low, high = self._accepted[groups, :, below], self._accepted[groups, :, below + 1]
        accepted = low + (high - low) * (positions.T - below)[..., None]
        return Metrics(np.stack([self._accepted[..., -1] - accepted, accepted], axis=-1))
