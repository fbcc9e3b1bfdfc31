"""Equalising one rate among any number of groups, to within a tolerance.

The rates must share a band [r, r + tolerance]. Given r, each group does best at the rate in the
band that is nearest to its unconstrained one, so only r is left to search for. Allowing a group
to mix two neighbouring cuts, this is the optimum of the linear programme.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from scarcefair.arrays import Floats, Ints
from scarcefair.methods.batch.curves import Curve

_GRID, _ZOOMS = np.linspace(0, 1, 129), 6


def best_mixtures(curves: Sequence[Curve], criterion: str, tolerance: float) -> tuple[Ints, Floats]:
    """Return two neighbouring cuts for each group, and the probability of using each."""
    # Cuts beyond a rate of 1 would only add sure negatives.
    counts = [curve.counts(criterion)[0] for curve in curves]
    counts = [count[: count.searchsorted(count[-1]) + 1] for count in counts]
    costs = [curve.cost[: len(count)] for curve, count in zip(curves, counts, strict=True)]
    totals = np.array([[count[-1]] for count in counts])
    free = np.array([[count[cost.argmin()]] for count, cost in zip(counts, costs, strict=True)])

    low, high = 0.0, 1.0
    for _ in range(_ZOOMS):
        floors = low + (high - low) * _GRID
        accepted = np.clip(free, floors * totals, (floors + tolerance) * totals)
        cost = [np.interp(*arguments) for arguments in zip(accepted, counts, costs, strict=True)]
        best = int(np.sum(cost, axis=0).argmin())
        low, high = floors[max(best - 1, 0)], floors[min(best + 1, len(floors) - 1)]

    return _around(counts, accepted[:, best])


def _around(counts: Sequence[Floats], targets: Iterable[float]) -> tuple[Ints, Floats]:
    """Return the two cuts around each group's target count, and the weights that would meet it."""
    cuts, weights = [], []
    for count, target in zip(counts, targets, strict=True):
        upper = min(max(int(count.searchsorted(target)), 1), len(count) - 1)
        step = count[upper] - count[upper - 1]
        weight = (target - count[upper - 1]) / step if step else 0.0
        cuts.append([upper - 1, upper])
        weights.append([1 - weight, weight])
    return np.array(cuts), np.array(weights)


def round_mixtures(
    curves: Sequence[Curve], cuts: Ints, weights: Floats, criterion: str, tolerance: float
) -> Ints:
    """Choose a cut near each group's rate: the least gap beyond the tolerance, then least cost."""
    counts = [curve.counts(criterion)[0] for curve in curves]
    mixed = zip(counts, cuts, weights, strict=True)
    cuts, weights = _around(counts, [count[at] @ weight for count, at, weight in mixed])
    # A cut that the optimum does not use is no candidate, or ties could round to a constant rule.
    cuts = np.where(weights > 1e-6, cuts, cuts[:, ::-1])
    pairs = list(zip(curves, cuts, strict=True))
    rates = np.array([count[at] / count[-1] for count, at in zip(counts, cuts, strict=True)])
    costs = np.array([curve.cost[at] for curve, at in pairs])

    floors = np.unique(rates[rates <= rates.max(axis=1).min()])[:, None, None]
    heights = np.where(rates >= floors, rates - floors, np.inf)
    width = max(heights.min(axis=2).max(axis=1).min(), tolerance) + 1e-12
    offers = np.where(heights <= width, costs, np.inf)
    best = offers.min(axis=2).sum(axis=1).argmin()
    return np.asarray(cuts[np.arange(len(cuts)), offers[best].argmin(axis=1)])
