"""Fair decisions without the group at prediction time (Chzhen et al. 2019, supplement).

With q_s(x) = P(y = 1, group s | x) and p_s its mean, equal opportunity between two groups predicts
1 where

    2 * eta(x) - 1 >= theta * (q_1(x) / p_1 - q_0(x) / p_0).

Other goals have a multiplier for each group and rate. They set the direction of the right-hand
side, and theta is its length, found exactly by sorting the values at which a row changes sides.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import LinearConstraint, minimize
from scipy.special import expit

from scarcefair.arrays import Bools, Floats, Ints
from scarcefair.errors import InputError
from scarcefair.methods.batch.curves import undefined_rate
from scarcefair.methods.batch.operating_point import Estimated, best_unbounded, check_rate
from scarcefair.methods.goal import Goal
from scarcefair.metrics import Metrics
from scarcefair.metrics.criteria import ROWS_OF, rates_of

_SMOOTHING = 0.01


@dataclass(frozen=True)
class Beliefs:
    """What is believed of some rows. The last axis of each array runs over them."""

    eta: Floats
    """P(y = 1 | x)."""
    rows: Floats
    """P(group | x), for each group."""
    positives: Floats
    """P(y = 1, group | x), for each group."""

    @classmethod
    def from_groups(cls, eta_by_group: Floats, membership: Floats) -> "Beliefs":
        positives = eta_by_group * membership
        return cls(positives.sum(axis=0), membership, positives)

    @property
    def negatives(self) -> Floats:
        return self.rows - self.positives

    def masses(self, criterion: str) -> Floats:
        """Return each row's part in each rate of each group, with shape (rates, groups, rows)."""
        return np.array([getattr(self, ROWS_OF[rate]) for rate in rates_of(criterion)])

    def confusion(self, decisions: Bools, weight: Floats) -> Floats:
        """Return the expected group x label x prediction counts."""
        by_decision = np.column_stack([weight * ~decisions, weight * decisions])
        return np.stack([self.negatives @ by_decision, self.positives @ by_decision], axis=1)


@dataclass(frozen=True)
class BlindRule(Estimated):
    break_even: float
    prices: Floats
    """The factor of each of `Beliefs.masses` on the right-hand side."""

    def __call__(self, beliefs: Beliefs) -> Bools:
        gain = 2 * (beliefs.eta - self.break_even)
        return gain >= _priced(self.prices, beliefs.masses(self.goal.criterion))


def blind_rule(
    beliefs: Beliefs,
    names: Sequence[object],
    goal: Goal,
    *,
    judge: Beliefs | None = None,
    weight: Floats | None = None,
) -> BlindRule:
    """Fit the rule. Its counts are estimated from `judge`, or else from `beliefs`."""
    if goal.randomized:
        raise InputError("A group-blind rule cannot be randomized. Set one of the two to False.")
    judge = judge or beliefs
    weight = np.ones(len(beliefs.eta)) if weight is None else weight
    solve = partial(_rule_at, beliefs, judge, weight / weight.mean(), names, goal)
    rule = best_unbounded(solve, goal, float(np.average(judge.eta, weights=weight)))
    if not goal.allows(rule.metrics.acceptance):
        rule = _at_the_bound(solve, goal, rule.metrics.acceptance < goal.rate_bounds[0])
        check_rate(rule, goal, "Let the rule know the group, or give it a range.")
    return rule


def _at_the_bound(solve: Callable[[float], BlindRule], goal: Goal, is_floor: bool) -> BlindRule:
    """Bisect for the break-even at which the positive rate just keeps its bounds."""
    low, high = goal.rate_bounds
    tried, (start, end) = [solve(1e3)], (-0.5, 1.5)
    for _ in range(18):
        tried.append(solve(middle := (start + end) / 2))
        is_over = tried[-1].metrics.acceptance > (low if is_floor else high)
        start, end = (middle, end) if is_over else (start, middle)
    # The solver is not exact, so the last rule need not be the nearest.
    capped = [rule for rule in tried if rule.metrics.acceptance <= high]
    capped.sort(key=lambda rule: float(rule.metrics.acceptance))
    return next((r for r in capped if is_floor and r.metrics.acceptance >= low), capped[-1])


def _rule_at(
    beliefs: Beliefs,
    judge: Beliefs,
    weight: Floats,
    names: Sequence[object],
    goal: Goal,
    break_even: float,
) -> BlindRule:
    gain, worth = 2 * (beliefs.eta - break_even), 2 * (judge.eta - break_even) * weight
    masses, judged = beliefs.masses(goal.criterion), judge.masses(goal.criterion) * weight
    shares, totals = masses @ weight / len(weight), judged.sum(axis=-1)
    for rate, group in np.argwhere(np.minimum(shares, totals) <= 0):
        raise undefined_rate(names[group], goal.rates[rate])
    judged /= totals[..., None]
    free = judged @ (gain >= 0)

    is_papers = shares.shape == (1, 2)
    if is_papers:
        direction = np.array([[-1.0, 1.0]]) * np.sign(free[0, 1] - free[0, 0])
    else:
        direction = _multipliers(gain, masses / shares[..., None], weight, shares, goal.allowed_gap)
    prices = direction / shares

    slope = _priced(prices, masses)
    thetas, movers, signs, n_moved = _path(gain, slope)
    gaps = np.zeros(len(thetas))
    for start, parts in zip(free, judged, strict=True):
        gaps += np.ptp(start[:, None] + _running(parts.take(movers, axis=1) * signs, n_moved), 0)
    gained = _running(worth[movers] * signs, n_moved)
    excess = np.maximum(gaps, goal.allowed_gap)
    best = thetas[np.where(excess <= excess.min() + 1e-12, gained.round(9), -np.inf).argmax()]
    metrics = Metrics(judge.confusion(gain >= best * slope, weight))
    theta = float(best * direction[0, 1]) if is_papers else None
    return BlindRule(goal, metrics, theta, break_even, best * prices)


def _priced(prices: Floats, masses: Floats) -> Floats:
    return np.asarray(np.einsum("kg,kgn->n", prices, masses))


def _path(gain: Floats, slope: Floats) -> tuple[Floats, Ints, Floats, Ints]:
    """Follow `gain >= theta * slope` as theta grows from 0.

    Returns a theta for each distinct outcome, the rows in the order in which they change sides,
    +1 or -1 for each as it enters or leaves, and how many have changed at each theta.
    """
    movers = np.flatnonzero(np.where(gain >= 0, slope > 1e-12, slope < -1e-12))
    steps = gain[movers] / slope[movers]
    order = steps.argsort()
    movers, steps = movers[order], steps[order]
    following = np.append(steps[1:], 2 * steps[-1:] + 1)
    # Steps that differ by rounding alone are one step: no theta between them would be reliable.
    last = np.flatnonzero(following > steps * (1 + 1e-9))
    thetas = np.append(0.0, (steps[last] + following[last]) / 2)
    return thetas, movers, -np.sign(slope[movers]), np.append(0, last + 1)


def _running(changes: Floats, n_moved: Ints) -> Floats:
    sums = np.zeros((*changes.shape[:-1], changes.shape[-1] + 1))
    np.cumsum(changes, axis=-1, out=sums[..., 1:])
    return sums.take(n_moved, axis=-1)


def _multipliers(
    gain: Floats, parts: Floats, weight: Floats, shares: Floats, tolerance: float
) -> Floats:
    """Minimise the smoothed Lagrangian dual of the linear programme.

    The unknowns are the multipliers of each rate's ceiling and floor in each group, then that of
    the tolerance, to which each rate's ceilings, and its floors, must sum.
    """
    n_rates, n_groups = shares.shape
    parts = parts.reshape(shares.size, -1)
    # In these units the curvature is alike for large and small groups.
    unit = np.sqrt(shares.ravel())

    def net(unknowns: Floats) -> Floats:
        return np.asarray(np.subtract(*unknowns[:-1].reshape(2, -1)) * unit)

    def dual(unknowns: Floats) -> tuple[float, Floats]:
        margin = (gain - net(unknowns) @ parts) / _SMOOTHING
        rates = parts @ (weight * expit(margin)) * unit / len(gain)
        value = (
            _SMOOTHING * (weight @ np.logaddexp(0, margin)) / len(gain) + tolerance * unknowns[-1]
        )
        return value, np.concatenate([-rates, rates, [tolerance]])

    sums = np.kron(np.eye(2 * n_rates), np.ones(n_groups)) * np.tile(unit, 2)
    result = minimize(
        dual,
        np.zeros(2 * shares.size + 1),
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * (2 * shares.size + 1),
        constraints=LinearConstraint(np.column_stack([sums, -np.ones(len(sums))]), 0, 0),
        options={"ftol": 1e-9, "maxiter": 300},
    )
    return net(result.x).reshape(shares.shape)
