"""Randomised per-group thresholds from labeled scores (Hardt, Price and Srebro 2016)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression, linprog

from scarcefair.arrays import Floats, Ints, Matrix
from scarcefair.methods.baselines.cells import require_cells
from scarcefair.methods.goal import Goal
from scarcefair.metrics.counts import Metrics
from scarcefair.metrics.criteria import Criterion, rates_of


@dataclass(frozen=True)
class ThresholdMixture:
    """For each group, ascending thresholds and the probability of using each."""

    thresholds: list[Floats]
    weights: list[Floats]

    def __call__(self, score: Floats, group: Ints) -> Floats:
        """Return the probability of predicting 1."""
        accepted = np.empty(len(score))
        for code, (thresholds, weights) in enumerate(
            zip(self.thresholds, self.weights, strict=True)
        ):
            rows = np.flatnonzero(group == code)
            levels = np.append(0, np.cumsum(weights))
            accepted[rows] = (levels / levels[-1])[np.searchsorted(thresholds, score[rows])]
        return accepted


def fit_hardt(
    score: Floats,
    label: Ints,
    group: Ints,
    n_groups: int,
    criterion: Criterion,
    fp_cost: float = 1.0,
    positive_rate: float | tuple[float, float] | None = None,
) -> ThresholdMixture:
    """Return the least costly mixture of thresholds whose rates are equal on these rows.

    Rates and errors are linear in the mixing weights, so this is a linear programme.

    Examples
    --------
    >>> score, label = np.array([0.1, 0.3, 0.6, 0.9]), np.array([0, 1, 0, 1])
    >>> group = np.array([0, 0, 1, 1])
    >>> fit_hardt(score, label, group, 2, "equal_opportunity")(score, group)
    array([0., 1., 0., 1.])
    """
    goal = Goal(criterion, fp_cost=fp_cost, positive_rate=positive_rate)
    require_cells(label, group, n_groups, criterion)
    hulls = [_roc_hull(score[group == g], label[group == g]) for g in range(n_groups)]
    thresholds, counts = (np.concatenate(part) for part in zip(*hulls, strict=True))
    owner = np.repeat(np.arange(n_groups), [len(cuts) for cuts, _ in hulls])

    def by_group(values: Floats) -> sparse.csr_array:
        return sparse.csr_array((values, (owner, np.arange(len(owner)))))

    rates = [by_group(getattr(Metrics(counts), rate)) for rate in rates_of(criterion)]
    differences = [rate[1:] - rate[:-1] for rate in rates]
    equations: Matrix = sparse.vstack([by_group(np.ones(len(owner))), *differences])
    sums_to_one = np.arange(equations.shape[0]) < n_groups
    costs = fp_cost * counts[:, 0, 1] + counts[:, 1, 0]
    accepted, (low, high) = counts[..., 1].sum(axis=1) / len(label), goal.rate_bounds
    costs += 1e-3 * accepted  # of equally good rules, every solver then takes the same one
    within: dict[str, Any] = {}
    if positive_rate is not None:
        within = {"A_ub": [accepted, -accepted], "b_ub": [high, -low]}
    weights = np.asarray(linprog(costs, A_eq=equations, b_eq=sums_to_one.astype(float), **within).x)
    used = [(owner == g) & (weights > 0) for g in range(n_groups)]
    return ThresholdMixture([thresholds[u] for u in used], [weights[u] for u in used])


def _roc_hull(score: Floats, label: Ints) -> tuple[Floats, Floats]:
    """Return the thresholds at the ROC hull's corners, and their label x prediction counts."""
    values, rows = np.unique(score, return_counts=True)
    positives_up_to = np.searchsorted(np.sort(score[label == 1]), values, side="right")
    positives = np.diff(positives_up_to, prepend=0)
    # The hull's edges are the blocks of the isotonic regression of the label on the score.
    corners = isotonic_regression(positives / rows, weights=rows).blocks
    rejected = np.vstack([[0, 0], np.column_stack([rows - positives, positives]).cumsum(axis=0)])
    counts = np.stack([rejected[corners], rejected[-1] - rejected[corners]], axis=-1)
    thresholds = np.concatenate([[-np.inf], (values[1:] + values[:-1]) / 2, [np.inf]])
    # Between neighbouring floats the midpoint may round up, which would reject the higher score.
    thresholds[1:-1] = np.minimum(thresholds[1:-1], np.nextafter(values[1:], -np.inf))
    return thresholds[corners], counts.astype(np.float64)
