"""The most accurate per-group thresholds that meet a fairness criterion."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from scarcefair.arrays import Bools, Floats, Ints
from scarcefair.errors import InputError, unknown_name
from scarcefair.methods.batch import band, odds
from scarcefair.methods.batch.curves import RATES, Curve
from scarcefair.methods.batch.plug_in import solve_theta


@dataclass(frozen=True)
class Goal:
    criterion: str = "equal_opportunity"
    tolerance: float = 0.0
    randomized: bool = False

    def __post_init__(self) -> None:
        if self.criterion not in list(RATES):
            raise unknown_name("criterion", self.criterion, RATES)
        if not (isinstance(self.tolerance, Real) and 0 <= float(self.tolerance) < np.inf):
            raise InputError(f"tolerance must be a number, 0 or more, not {self.tolerance!r}.")


@dataclass(frozen=True)
class Thresholds:
    """A rule, with its gap and accuracy as estimated on the rows that it was fitted to."""

    values: Floats
    """A row for each group: one threshold, or the several that a randomised rule mixes."""
    weights: Floats
    gap: float
    accuracy: float
    theta: float | None = None

    def __call__(self, score: Floats, group: Ints) -> Bools | Floats:
        """Return decisions or, for a randomised rule, the probabilities of predicting 1."""
        if self.values.shape[1] == 1:
            return score >= self.values[:, 0].take(group)
        chance = np.zeros(len(score))
        for value, weight in zip(self.values.T, self.weights.T, strict=True):
            chance += (score >= value.take(group)) * weight.take(group)
        return chance.clip(0, 1, out=chance)

    def by_group(self, names: Sequence[Hashable]) -> dict[Hashable, float | dict[float, float]]:
        """Return each group's threshold, or else its thresholds with their probabilities."""
        mixtures = [
            {value: weight for value, weight in zip(values, weights, strict=True) if weight > 1e-9}
            for values, weights in zip(self.values.tolist(), self.weights.tolist(), strict=True)
        ]
        return {
            name: mixture if len(mixture) > 1 else next(iter(mixture))
            for name, mixture in zip(names, mixtures, strict=True)
        }

    @property
    def details(self) -> dict[str, float]:
        return {"plug_in_gap": self.gap} | ({} if self.theta is None else {"theta": self.theta})


def plug_in_thresholds(curves: Sequence[Curve], goal: Goal) -> Thresholds:
    """Apply Chzhen et al.'s rule where it is defined, and its generalisation elsewhere."""
    if len(curves) != 2 or goal != Goal():
        return best_thresholds(curves, goal)
    theta, values = solve_theta(curves)
    cuts = np.array([[curve.cut_at(value)] for curve, value in zip(curves, values, strict=True)])
    weights = np.ones((2, 1))
    return Thresholds(values[:, None], weights, *_estimate(curves, cuts, weights, goal), theta)


def best_thresholds(curves: Sequence[Curve], goal: Goal) -> Thresholds:
    """Find the best randomised rule and, unless it is wanted, round it to one cut per group."""
    # Ties and rounding can depend on the groups' order, so it must not follow their names.
    order = np.lexsort(np.transpose([(c.positives.sum(), c.rows[-1]) for c in curves]))
    curves = [curves[group] for group in order]
    cuts = np.array([[curve.cost.argmin()] for curve in curves])
    weights = np.ones(cuts.shape)
    if _estimate(curves, cuts, weights, goal)[0] > goal.tolerance:
        solver = band if len(RATES[goal.criterion]) == 1 else odds
        mixtures = solver.best_mixtures(curves, goal.criterion, goal.tolerance)
        if goal.randomized:
            cuts, weights = mixtures
        else:
            cuts[:, 0] = solver.round_mixtures(curves, *mixtures, goal.criterion, goal.tolerance)
    values = np.array([curve.threshold(at) for curve, at in zip(curves, cuts, strict=True)])
    back = order.argsort()
    return Thresholds(values[back], weights[back], *_estimate(curves, cuts, weights, goal))


def _estimate(
    curves: Sequence[Curve], cuts: Ints, weights: Floats, goal: Goal
) -> tuple[float, float]:
    """Return the gap and the accuracy."""
    rates, errors = [], 0.0
    for curve, at, weight in zip(curves, cuts, weights, strict=True):
        rates.append([count[at] @ weight / count[-1] for count in curve.counts(goal.criterion)])
        errors += curve.positives[-1] + (curve.rows[at] - 2 * curve.positives[at]) @ weight
    n_rows = sum(curve.rows[-1] for curve in curves)
    return float(np.ptp(rates, axis=0).sum()), float(1 - errors / n_rows)
