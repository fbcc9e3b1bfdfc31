"""Choosing how readily a rule accepts: for a cost, a metric or a bound on its positive rate.

Each of those comes down to one number, the eta at which accepting a row breaks even. So a solver
need only find the best fair rule for a given break-even, and the search here does the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from scarcefair.errors import UnusableDataError
from scarcefair.methods.goal import Goal
from scarcefair.metrics import Metrics

_MOST_STEPS = 40
_ALLOWED_SHORTFALL = 0.8
"""A rule that accepts less than this share of the positive rate that was asked for is refused."""


@dataclass(frozen=True)
class Estimated:
    """A rule's counts, as the solver estimated them on the rows that it was given."""

    goal: Goal
    metrics: Metrics
    theta: float | None

    @property
    def gap(self) -> float:
        return float(self.metrics.gap(self.goal.criterion))

    @property
    def details(self) -> dict[str, float]:
        return {"plug_in_gap": self.gap} | ({} if self.theta is None else {"theta": self.theta})


class HasMetrics(Protocol):
    @property
    def metrics(self) -> Metrics: ...


R = TypeVar("R", bound=HasMetrics)


def best_unbounded(solve: Callable[[float], R], goal: Goal, prior: float) -> R:
    """Return the rule with the best metric, whatever its positive rate."""
    break_even = goal.break_even(prior)
    best = solve(break_even)
    for _ in range(_MOST_STEPS):
        last, break_even = break_even, goal.break_even(prior, float(goal.quality(best.metrics)))
        if break_even == last:
            break
        rule = solve(break_even)
        if goal.quality(rule.metrics) <= goal.quality(best.metrics) + 1e-9:
            break
        best = rule
    return best


def bracket(solve: Callable[[float], R], free: R, goal: Goal) -> tuple[R, R]:
    """Return the best rules just under and just over the bound that is nearest to `free`.

    Mixed so as to meet the bound, they are the optimum of the linear programme.
    """
    low, high = goal.rate_bounds
    bound = min(max(free.metrics.acceptance, low), high)
    # Far beyond any eta, these two accept nobody and everybody.
    fewer, more = solve(1e3), solve(-1e3)
    for _ in range(_MOST_STEPS):
        step = (more.metrics.counts - fewer.metrics.counts)[..., 1].sum(axis=0)
        # At the mean eta of the rows in between, the two rules are equally good.
        rule = solve(float(step[1] / step.sum()))
        rate = rule.metrics.acceptance
        if not fewer.metrics.acceptance + 1e-9 < rate < more.metrics.acceptance - 1e-9:
            break
        fewer, more = (rule, more) if rate <= bound else (fewer, rule)
    return fewer, more


def check_rate(rule: HasMetrics, goal: Goal, remedy: str) -> None:
    if rule.metrics.acceptance < _ALLOWED_SHORTFALL * goal.rate_bounds[0]:
        raise UnusableDataError(
            f"No fair rule comes near positive_rate={goal.positive_rate}: the nearest that is not "
            f"above it accepts {rule.metrics.acceptance:.1%}. {remedy}"
        )
