"""The property that defines each baseline, against brute force or a simulation."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog
from scipy.special import expit

from scarcefair.errors import UnusableDataError
from scarcefair.methods import contract
from scarcefair.methods.baselines.fairbayes import fit_fairbayes
from scarcefair.methods.baselines.fairee import chance_of_gap, fit_fairee
from scarcefair.methods.baselines.linear_post import fit_linear_post
from scarcefair.methods.bases import build_base
from scarcefair.registry import METHODS
from scarcefair.spec import Spec


def sample(n_rows, seed=0, n_groups=2):
    """Rows with their true scores. Group 1 has the higher ones, and the first feature shows it."""
    rng = np.random.default_rng(seed)
    group = rng.integers(n_groups, size=n_rows)
    X = rng.normal(size=(n_rows, 2)) + np.outer(group == 1, [1, 0])
    score = expit(1.5 * X[:, 0] + X[:, 1] - 1)
    return contract.LabeledScoredRows(X, group, score, (rng.random(n_rows) < score).astype(int))


def deo(accepted, rows):
    return np.ptp([accepted[(rows.group == g) & (rows.label == 1)].mean() for g in set(rows.group)])


def postprocess(name, rows, pool=None, **settings):
    n_groups, n_unlabeled = rows.group.max() + 1, len(pool.score) if pool else 0
    scores = contract.Scores(n_groups, n_unlabeled, rows, lambda: pool, lambda: rows.score)
    return METHODS.find(name).load()(scores, np.random.default_rng(0), **settings)


def train(name, rows, pool, **settings):
    """Return the rule, and what each base was fitted on."""
    spec, fits = Spec.parse("logistic"), []

    def new_base():
        base = build_base(spec, 0)
        fit = base.fit
        base.fit = lambda X, y, **weights: fits.append((X, y, weights)) or fit(X, y, **weights)
        return base

    training = contract.Training(2, rows, contract.Rows(pool.X, pool.group), spec, new_base)
    return METHODS.find(name).load()(training, np.random.default_rng(0), **settings), fits


@pytest.mark.parametrize(("seed", "decimals"), [*product(range(4), [1, 9])])
def test_fairbayes_has_the_least_counted_gap_of_its_family(seed, decimals):
    rows = sample(80, seed)
    score = rows.score.round(decimals)
    t, thresholds = fit_fairbayes(score, rows.label, rows.group, 0)
    p = np.bincount(rows.group, rows.label) / 80

    def accepted(t):
        return score * (2 + t * np.array([1, -1]) / p)[rows.group] >= 1

    np.testing.assert_array_equal(score >= thresholds[rows.group], accepted(t))
    least = min(deo(accepted(t), rows) for t in np.linspace(-1.9999, 2, 2000))
    assert deo(accepted(t), rows) <= least + 1e-12


def test_fairbayes_moves_no_further_than_its_tolerance_needs():
    rows = sample(2000)
    gaps = [
        deo(postprocess("fairbayes", rows, tolerance=tolerance)(rows.score, rows.group), rows)
        for tolerance in (0, 0.1, 1)
    ]
    assert gaps == pytest.approx([0, 0.1, deo(rows.score >= 0.5, rows)], abs=0.004)


def test_fairees_chance_is_that_of_a_simulation():
    ranks, sizes = [np.array([1, 40, 90]), np.array([5, 40])], [100, 60]
    draws = [
        stats.beta.rvs(k, n - k + 1, size=(100_000, len(k)), random_state=n)
        for k, n in zip(ranks, sizes, strict=True)
    ]
    simulated = (np.abs(draws[0][:, :, None] - draws[1][:, None]) > 0.1).mean(axis=0)
    np.testing.assert_allclose(chance_of_gap(ranks, sizes, 0.1), simulated, atol=0.005)


def test_fairee_takes_the_most_accurate_pair_that_passes():
    rows = sample(150)
    cuts = [np.sort(rows.score[(rows.group == g) & (rows.label == 1)]) for g in (0, 1)]
    sizes = [len(each) for each in cuts]
    passes = chance_of_gap([np.arange(n) + 1 for n in sizes], sizes, 0.2) <= 0.1

    def errors(thresholds):
        return ((rows.score > np.take(thresholds, rows.group)) != rows.label).sum()

    fewest = min(errors([cuts[0][i], cuts[1][j]]) for i, j in np.argwhere(passes))
    assert errors(fit_fairee(rows.score, rows.label, rows.group, 0.2, 0.1)) == fewest


def test_fairee_keeps_its_promise_about_as_often_as_it_says():
    population = sample(100_000, seed=99)
    rules = [postprocess("fairee", sample(600, seed)) for seed in range(20)]
    gaps = np.array([deo(rule(population.score, population.group), population) for rule in rules])
    assert not any(rule.details["abstained"] for rule in rules)
    assert (gaps > 0.1).mean() <= 0.2 < deo(population.score >= 0.5, population)


def test_fairee_abstains_on_few_labels():
    rows = sample(30)
    rule = postprocess("fairee", rows)
    assert rule.details == {"abstained": 1}
    assert set(rule(rows.score, rows.group)) == {rows.label.mean() > 0.5}


@pytest.mark.parametrize("name", ["fairbayes", "fairee"])
def test_more_than_two_groups_are_refused(name):
    with pytest.raises(UnusableDataError, match="two groups"):
        postprocess(name, sample(300, n_groups=3))


LABELS = {"equal_opportunity": [[1]], "equalized_odds": [[1], [0]], "demographic_parity": [[0, 1]]}


@pytest.mark.parametrize(
    ("criterion", "n_groups", "tolerance"), [*product(LABELS, [2, 3], [0, 0.05])]
)
def test_linear_post_solves_the_programme_with_a_variable_for_each_row(
    criterion, n_groups, tolerance
):
    rng = np.random.default_rng(n_groups)
    joint = rng.dirichlet(np.ones(2 * n_groups) / 3, 60).reshape(-1, n_groups, 2).repeat(2, axis=0)
    cost = (1 - 2 * joint[:, :, 1].sum(axis=1)) / 120
    shares = [joint[:, :, labels].sum(axis=2) for labels in LABELS[criterion]]
    rates = [(share / share.sum(axis=0)).T for share in shares]
    gaps = np.array([a - b for rate in rates for a, b in product(rate, rate)])
    best = linprog(cost, gaps, np.full(len(gaps), tolerance), bounds=(0, 1))
    accepted = fit_linear_post(joint, criterion, tolerance)(joint)
    assert cost @ accepted == pytest.approx(best.fun, abs=1e-6)
    assert (gaps @ accepted).max() <= tolerance + 1e-6


def test_linear_post_closes_the_gap_from_unlabeled_rows_with_or_without_the_group():
    rows, pool, test = sample(3000), sample(10_000, 1), sample(50_000, 2)
    assert deo(test.score >= 0.5, test) > 0.2
    assert deo(postprocess("linear_post", sample(10), pool)(test.score, test.group), test) < 0.02
    # The multinomial model is misspecified here, so some of the gap remains.
    assert deo(train("linear_post_blind", rows, pool)[0](test.X, None), test) < 0.07


def test_reweighing_makes_group_and_label_independent_and_keeps_their_totals():
    rows = sample(500)
    _, [(_, _, weights)] = train("reweighing", rows, rows)
    cells = np.bincount(2 * rows.group + rows.label, weights["sample_weight"])
    expected = np.outer(np.bincount(rows.group), np.bincount(rows.label)) / 500
    np.testing.assert_allclose(cells, expected.ravel())


@pytest.mark.parametrize("equal_classes", [True, False])
def test_self_training_votes_among_models_that_see_the_groups_alike(equal_classes):
    rows, pool, test = sample(100), sample(3000, 1), sample(20_000, 2)
    rule, (first, *voters) = train("self_training", rows, pool, equal_classes=equal_classes)
    assert (len(first[1]), len(voters)) == (100, 5)
    share = 0.5 if equal_classes else rows.label.mean()
    for X, y, _ in voters:
        cells = np.bincount(2 * X[:, -1].astype(int) + y) / len(y)
        np.testing.assert_allclose(cells, np.tile([1 - share, share], 2) / 2, atol=0.001)
        assert len(np.unique(X, axis=0)) > 1000  # so most come from the unlabeled rows
    assert (rule(test.X, test.group) == test.label).mean() > 0.7
