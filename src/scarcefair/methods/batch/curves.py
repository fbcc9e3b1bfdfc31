"""What each threshold would do to a group, estimated from scores alone.

A row counts as eta of a positive and 1 - eta of a negative, so no label is needed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scarcefair.arrays import Floats, Ints
from scarcefair.errors import UnusableDataError

_ABOVE_EVERY_SCORE, _BELOW_EVERY_SCORE = np.nextafter(1, 2), np.nextafter(0, -1)

RATES = {
    "equal_opportunity": ("positives",),
    "equalized_odds": ("positives", "negatives"),
    "demographic_parity": ("rows",),
}
"""For each criterion, the counts of which every group must have the same share accepted."""


@dataclass(frozen=True)
class Curve:
    """One group's cuts, from accepting nobody to accepting everybody, as parallel arrays."""

    lowest_accepted: Floats
    highest_rejected: Floats
    rows: Floats
    """The number of rows accepted."""
    positives: Floats
    """The expected number of positives accepted."""

    @property
    def negatives(self) -> Floats:
        return self.rows - self.positives

    @cached_property
    def cost(self) -> Floats:
        """The expected errors, less those of accepting nobody."""
        # The hair's breadth settles scores of exactly 0.5 in favour of accepting them.
        cost = self.rows * (0.5 - 1e-10)
        cost -= self.positives
        cost *= 2
        return cost

    def counts(self, criterion: str) -> list[Floats]:
        return [getattr(self, name) for name in RATES[criterion]]

    def cut_at(self, threshold: Any) -> Any:
        """Return the cut that accepts the scores at or above each threshold."""
        ascending = self.lowest_accepted[:0:-1]
        return len(ascending) - ascending.searchsorted(threshold)

    def threshold(self, cut: Any) -> Any:
        """Return a threshold that makes each cut: 0.5 if it can be, and else midway."""
        high, low = self.lowest_accepted[cut], self.highest_rejected[cut]
        midway = np.maximum((high + low) / 2, np.nextafter(low, 2))
        return np.where((low < 0.5) & (high >= 0.5), 0.5, midway)

    def thinned(self, n_cuts: int) -> "Curve":
        """Keep between `n_cuts` and twice as many, evenly spaced, with both ends and 0.5."""
        last = len(self.rows) - 1
        if (stride := last // n_cuts) < 2:
            return self
        kept = np.r_[0, self.cut_at(0.5) % stride or stride : last : stride, last]
        arrays = self.lowest_accepted, self.highest_rejected, self.rows, self.positives
        return Curve(*(array[kept] for array in arrays))


def group_curves(
    score: Floats, group: Ints, names: Sequence[object], criterion: str, eta: Floats | None = None
) -> list[Curve]:
    """Build each group's curve. Rows are ranked by `score`, which by default is also eta."""
    check_comparable(names)
    curves = []
    for name, members in zip(names, _members(group, len(names)), strict=True):
        if not len(members):
            raise UnusableDataError(f"Group {name!r} has no row from which to set its threshold.")
        curve = _curve(score.take(members), None if eta is None else eta.take(members))
        for kind in RATES[criterion]:
            if getattr(curve, kind)[-1] <= 0:
                raise undefined_rate(name, kind)
        curves.append(curve)
    return curves


def check_comparable(names: Sequence[object]) -> None:
    if len(names) < 2:
        found = f"only one group ({names[0]!r})" if names else "no rows"
        raise UnusableDataError(f"Found {found}. Fairness needs two groups or more to compare.")


def undefined_rate(name: object, kind: str) -> UnusableDataError:
    return UnusableDataError(
        f"The scores give group {name!r} no {kind}, so it has no rate to compare. "
        "Label more of its rows, or merge it with another group."
    )


def _members(group: Ints, n_groups: int) -> Iterable[Ints]:
    if n_groups <= 4:
        return (np.flatnonzero(group == code) for code in range(n_groups))
    # On so narrow a type, a stable sort is a counting pass, whatever the number of groups.
    order = group.astype(np.min_scalar_type(n_groups)).argsort(kind="stable")
    return np.split(order, np.bincount(group, minlength=n_groups).cumsum()[:-1])


def _curve(score: Floats, eta: Floats | None) -> Curve:
    """Build one curve, sorting `score` in place."""
    eta = None if eta is None else eta.take(score.argsort())
    score.sort()
    edges = np.concatenate([[_BELOW_EVERY_SCORE], score, [_ABOVE_EVERY_SCORE]])
    positives = np.zeros(len(score) + 1)
    np.cumsum(edges[-2:0:-1] if eta is None else eta[::-1], out=positives[1:])
    separable = edges[1:] != edges[:-1]
    if separable.all():
        rows = np.arange(len(positives), dtype=np.float64)
    else:
        cuts = np.flatnonzero(separable[::-1])
        rows, positives = cuts.astype(np.float64), positives[cuts]
        edges = np.append(_BELOW_EVERY_SCORE, edges[1:][separable])
    return Curve(edges[:0:-1], edges[-2::-1], rows, positives)
