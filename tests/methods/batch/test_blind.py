"""The group-blind rule against brute force, the group-aware rule and a linear programme."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from scarcefair.errors import InputError, UnusableDataError
from scarcefair.methods.batch.blind import Beliefs, blind_rule
from scarcefair.methods.batch.curves import group_curves
from scarcefair.methods.batch.thresholds import plug_in_thresholds
from scarcefair.methods.goal import Goal
from scarcefair.metrics.criteria import GAP_OF


def draw(seed, n_rows, n_groups=2):
    rng = np.random.default_rng(seed)
    eta = rng.beta(np.linspace(1.5, 3, n_groups)[:, None], 2, (n_groups, n_rows))
    return eta, rng.dirichlet(np.full(n_groups, 0.5), n_rows).T


@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(1, 3))
def test_theta_is_as_good_as_brute_force(seed, n_rows, repeats):
    eta, membership = (np.tile(array, repeats) for array in draw(seed, n_rows))
    q = eta * membership
    gain, slope = 2 * q.sum(axis=0) - 1, q[1] / q[1].mean() - q[0] / q[0].mean()
    steps = np.unique(gain / slope)
    thetas = [0, steps[0] - 1, steps[-1] + 1, *(steps[1:] + steps[:-1]) / 2]
    least = min(abs(np.mean(slope * (gain >= theta * slope))) for theta in thetas)

    beliefs = Beliefs.from_groups(eta, membership)
    rule = blind_rule(beliefs, "ab", Goal())
    assert np.array_equal(rule(beliefs), gain >= rule.theta * slope)
    assert abs(np.mean(slope * rule(beliefs))) == pytest.approx(least) == rule.gap
    swapped = Beliefs.from_groups(eta[::-1, ::-1], membership[::-1, ::-1])
    assert np.array_equal(blind_rule(swapped, "ba", Goal())(swapped)[::-1], rule(beliefs))


def test_a_known_group_gives_the_group_aware_rule():
    eta, membership = draw(0, 500)
    group = membership.argmax(axis=0)
    beliefs = Beliefs.from_groups(eta, np.eye(2)[group].T)
    aware = plug_in_thresholds(group_curves(beliefs.eta, group, "ab", Goal().criterion), Goal())
    blind = blind_rule(beliefs, "ab", Goal())
    assert np.array_equal(blind(beliefs), aware(beliefs.eta, group))
    assert (blind.theta, blind.metrics.accuracy) == pytest.approx(
        (aware.theta, aware.metrics.accuracy)
    )


@pytest.mark.parametrize("criterion", GAP_OF)
@pytest.mark.parametrize(("n_groups", "tolerance"), [(2, 0.05), (4, 0.0), (4, 0.05)])
def test_any_goal_comes_close_to_the_linear_programme(criterion, n_groups, tolerance):
    beliefs = Beliefs.from_groups(*draw(1, 2000, n_groups))
    rates = [mass / mass.sum(axis=1, keepdims=True) for mass in beliefs.masses(criterion)]
    allowances = np.eye(len(rates))
    pairs = [
        np.append(first - second, -allowance)
        for rate, allowance in zip(rates, allowances, strict=True)
        for first in rate
        for second in rate
    ]
    optimum = linprog(
        np.append(1 - 2 * beliefs.eta, np.zeros(len(rates))),
        A_ub=[*pairs, np.append(np.zeros(2000), np.ones(len(rates)))],
        b_ub=[*np.zeros(len(pairs)), tolerance],
        bounds=(0, 1),
    )
    rule = blind_rule(beliefs, range(n_groups), Goal(criterion, tolerance))
    assert sum(np.ptp(rate @ rule(beliefs)) for rate in rates) == pytest.approx(rule.gap)
    assert rule.gap <= max(tolerance, 0.006 * len(rates))
    assert rule.metrics.accuracy == pytest.approx(
        1 - beliefs.eta.mean() - optimum.fun / 2000, abs=0.002
    )


def test_what_cannot_be_done_is_refused():
    eta, membership = draw(0, 10)
    with pytest.raises(InputError, match="randomized"):
        blind_rule(Beliefs.from_groups(eta, membership), "ab", Goal(randomized=True))
    with pytest.raises(UnusableDataError, match="'b' no positives"):
        blind_rule(Beliefs.from_groups(eta * [[1], [0]], membership), "ab", Goal())
