import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scarcefair.methods.stream.fairness import Fairness
from scarcefair.methods.stream.rates import estimated_counts
from scarcefair.methods.stream.risks import (
    LOSSES,
    FlagLikelihood,
    NonNegativeRisk,
    RunningNegativeRisk,
    UnbiasedRisk,
)
from scarcefair.metrics import Metrics, confusion_counts

CRITERIA = ["equalized_odds", "equal_opportunity", "demographic_parity"]


def population(seed, n=400, shift=0.8):
    rng = np.random.default_rng(seed)
    group = rng.integers(2, size=n)
    label = (rng.random(n) < 0.3 + 0.15 * group).astype(int)
    return rng.normal(size=n) + 2 * label - 1 + shift * group, group, label


def fairness_at(scores, group, flagged, rate, criterion="equalized_odds", **settings):
    settings = {"form": "combined", "strength": 1.0, "penalty": 0.0, "sign": None, **settings}
    n_groups = group.max() + 1
    fairness = Fairness(n_groups, criterion, **settings)
    fairness.histogram.add(scores, flagged, group)
    fairness.refresh(np.full(n_groups, rate))
    return fairness


def assert_slopes_match_differences(term, scores):
    nudges = 1e-6 * np.eye(len(scores))
    differences = (term.value(scores + nudges) - term.value(scores - nudges)) / 2e-6
    assert np.abs(differences).max() > 1e-4
    np.testing.assert_allclose(term.slopes(scores) / len(scores), differences, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("double_hinge", [3, 0.5, 0]),
        ("logistic", [3.048587, 0.693147, 0.048587]),
        ("squared", [4, 0.25, 1]),
        ("sigmoid", [0.952574, 0.5, 0.047426]),
    ],
)
def test_losses_at_known_points(name, expected):
    np.testing.assert_allclose(LOSSES[name].value(np.array([-3.0, 0, 3])), expected, atol=1e-6)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("overfitted", [False, True])
def test_risk_gradients(name, overfitted):
    scores, _, label = population(0, n=60)
    flagged = (label == 1) & (np.arange(60) % 2 == 0)
    # A flag rate that is far too low makes R- negative, as overfitting does.
    positive = flagged / (0.05 if overfitted else 0.5)
    for risk in (UnbiasedRisk, NonNegativeRisk):
        assert_slopes_match_differences(risk(LOSSES[name], positive), scores)
    running = RunningNegativeRisk()
    running.add(LOSSES[name], 1 - positive, scores, len(scores))
    stepped = running.risk(LOSSES[name], positive)
    assert isinstance(stepped, UnbiasedRisk) != overfitted
    assert_slopes_match_differences(stepped, scores)


@pytest.mark.parametrize("rate", [0.3, 1.0])
def test_likelihood_is_the_log_loss_of_the_flags(rate):
    scores, _, label = population(0, n=60)
    risk, chance = FlagLikelihood(label == 1, rate), rate / (1 + np.exp(-scores))
    assert risk.value(scores) == pytest.approx(-np.log(np.where(label, chance, 1 - chance)).mean())
    assert_slopes_match_differences(risk, scores)


def test_upu_can_be_negative_and_nnpu_cannot():
    scores, positive = np.array([5.0, -5.0]), np.array([1, 0]) / (0.5 / 0.9)
    assert UnbiasedRisk(LOSSES["sigmoid"], positive).value(scores) < 0
    assert NonNegativeRisk(LOSSES["sigmoid"], positive).value(scores) >= 0


@pytest.mark.parametrize("size", [1, 2, 7])
@pytest.mark.parametrize("name", LOSSES)
def test_upu_and_the_fairness_loss_are_unbiased_at_any_round_size(size, name):
    """The expectation is exact: it sums over every way to flag the round's positives."""
    scores, group, label = population(1)
    rate, rows = 0.3, np.argsort(-label, kind="stable")[np.r_[: (size + 1) // 2, -(size // 2) : 0]]
    labeled = fairness_at(scores, group, label == 1, 1.0)
    from_flags = fairness_at(scores, group, label == 1, 1.0)
    by_label = from_flags.histogram.by_flag()
    expected_flags = np.einsum("fy,gyb->gfb", [[1, 1 - rate], [0, rate]], by_label)
    from_flags.histogram.by_flag = lambda: expected_flags
    from_flags.refresh(np.full(2, rate))
    scores, group, label = scores[rows], group[rows], label[rows]

    def outcome(fairness, flagged, rate):
        terms = [UnbiasedRisk(LOSSES[name], flagged / rate), *fairness.terms(flagged, group)]
        return np.array([[term.value(scores), *term.slopes(scores)] for term in terms])

    expected = 0
    for pattern in np.ndindex(*(label + 1)):
        flagged = np.array(pattern, dtype=bool)
        chance = rate ** flagged.sum() * (1 - rate) ** (label.sum() - flagged.sum())
        expected += chance * outcome(from_flags, flagged, rate)
    np.testing.assert_allclose(expected, outcome(labeled, label == 1, 1.0), atol=1e-12)


@pytest.mark.parametrize("rates", [(0.5, 0.5), (0.2, 0.8)])
def test_counts_from_flags_match_those_from_labels(rates):
    scores, group, label = population(2, n=200_000)
    flagged = (label == 1) & (np.random.default_rng(3).random(len(label)) < np.array(rates)[group])
    by_group = [label[group == g].mean() for g in range(2)]
    prior = label.mean() if rates[0] == rates[1] else by_group
    estimated = Metrics(estimated_counts(flagged, scores > 0, group, 2, prior))
    true = Metrics(confusion_counts(label, scores > 0, group, 2))
    for name in ("tpr", "fpr", "f1", "accuracy"):
        np.testing.assert_allclose(getattr(estimated, name), getattr(true, name), atol=0.012)


@given(st.integers(0, 10_000), st.floats(-2, 2), st.sampled_from(CRITERIA))
def test_with_full_labels_the_surrogates_bound_the_gap(seed, shift, criterion):
    scores, group, label = population(seed, shift=shift)
    metrics = Metrics(confusion_counts(label, scores > 0, group, 2))
    rates = {
        "equalized_odds": metrics.tpr + metrics.fpr,
        "equal_opportunity": metrics.tpr,
        "demographic_parity": metrics.positive_rate,
    }[criterion]

    def bound(**settings):
        fairness = fairness_at(scores, group, label == 1, 1.0, criterion, **settings)
        return fairness.terms(label == 1, group)[0].value(scores)

    assert -bound(sign=-1) <= rates[1] - rates[0] <= bound(sign=1)
    assert bound(form="separate") >= metrics.gap(criterion)
    if not np.isclose(*rates):
        assert bound() == bound(sign=1 if rates[1] > rates[0] else -1)


def test_both_branches_are_the_papers():
    scores, group, label = population(4)

    def paper(h):
        sign = 2 * group - 1
        cells = [(group == g) & (label == y) for g in range(2) for y in range(2)]
        return sum(h(sign * scores)[cell].mean() for cell in cells) - 2

    above, below = paper(lambda z: np.maximum(1 + z, 0)), -paper(lambda z: np.minimum(z, 1))
    for sign, expected in [(1, above), (-1, below)]:
        fairness = fairness_at(scores, group, label == 1, 1.0, sign=sign)
        assert fairness.terms(label == 1, group)[0].value(scores) == pytest.approx(expected)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("form", ["combined", "separate"])
def test_fairness_gradients(criterion, form):
    scores, group, label = population(5, n=200)
    flagged = (label == 1) & (np.arange(200) % 2 == 0)
    fairness = fairness_at(scores, group, flagged, 0.5, criterion, form=form, penalty=1.0)
    fairness.histogram.add(-scores, flagged, group)
    fairness.refresh(np.full(2, 0.5))
    gap_bound, penalty = fairness.terms(flagged, group)
    assert_slopes_match_differences(gap_bound, scores)
    assert_slopes_match_differences(penalty, scores)


def test_the_penalty_is_how_far_smoothed_rates_have_fallen_from_their_best():
    scores, group, label = population(6, n=4000)
    fairness = fairness_at(scores, group, label == 1, 1.0, penalty=1.0)
    assert fairness.terms(label == 1, group)[1].value(scores) == 0
    fairness.histogram.forget()
    fairness.histogram.add(scores - 1, label == 1, group)
    fairness.refresh(np.ones(2))
    fall = 1 / (1 + np.exp(-scores)) - 1 / (1 + np.exp(1 - scores))
    lost_tpr = sum(fall[(group == g) & (label == 1)].mean() for g in range(2))
    penalty = fairness.terms(label == 1, group)[1]
    assert penalty.value(scores - 1) == pytest.approx(lost_tpr, abs=1e-3)
