import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as peer
from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score

from scarcefair import group_metrics
from scarcefair.errors import InputError
from scarcefair.metrics import Metrics, confusion_counts


def sample(n_rows, n_groups, seed=0):
    rng = np.random.default_rng(seed)
    y, group = rng.integers(2, size=n_rows), rng.integers(n_groups, size=n_rows)
    return y, (rng.random(n_rows) < 0.2 + 0.4 * y + 0.05 * group).astype(int), group


def test_kappa_agrees_with_scikit_learn():
    y, predicted, group = sample(400, 3)
    kappa = group_metrics(y, predicted, sensitive_features=group).kappa
    assert kappa == pytest.approx(cohen_kappa_score(y, predicted))


@pytest.mark.parametrize("n_groups", [2, 5])
def test_agrees_with_fairlearn_and_scikit_learn(n_groups):
    y, predicted, group = sample(400, n_groups)
    ours = group_metrics(y, predicted, sensitive_features=group)
    rates = {
        "accuracy": accuracy_score,
        "tpr": peer.true_positive_rate,
        "fpr": peer.false_positive_rate,
        "positive_rate": peer.selection_rate,
    }
    theirs = peer.MetricFrame(metrics=rates, y_true=y, y_pred=predicted, sensitive_features=group)
    gaps = theirs.difference()
    np.testing.assert_allclose(ours.by_group[list(rates)], theirs.by_group)
    assert (ours.deo, ours.eod, ours.dp) == pytest.approx(
        (gaps.tpr, gaps.tpr + gaps.fpr, gaps.positive_rate)
    )
    assert (ours.accuracy, ours.f1) == pytest.approx(
        (accuracy_score(y, predicted), f1_score(y, predicted))
    )


@pytest.mark.parametrize("randomised", [False, True])
def test_counts_agree_with_a_plain_tally(randomised):
    y, predicted, group = sample(70_000, 100)
    decisions = np.random.default_rng(0).random(len(y)) if randomised else predicted == 1
    expected = np.zeros((100, 2, 2))
    np.add.at(expected, (group, y, 1), decisions)
    np.add.at(expected, (group, y, 0), 1.0 - decisions)
    counts = confusion_counts(y.astype(np.int8), decisions, group.astype(np.int8), 100)
    np.testing.assert_allclose(counts, expected)


def test_signed_gaps_do_not_cancel():
    metrics = group_metrics([1, 0, 1, 0], [1, 0, 0, 1], sensitive_features=[0, 0, 1, 1])
    assert (metrics.deo, metrics.eod, metrics.dp) == (1, 2, 0)


@pytest.mark.filterwarnings("error")
def test_a_group_with_no_positive_gives_nan_and_the_reason():
    metrics = group_metrics([1, 0, 0, 0], [1, 0, 1, 0], sensitive_features=list("aabb"))
    assert np.isnan([metrics.deo, metrics.eod, metrics.noise_floor("deo")]).all()
    assert metrics.undefined == dict.fromkeys(["deo", "eod"], "no positive label in group 'b'")
    assert "no positive label in group 'b'" in repr(metrics)
    assert metrics.intervals().low.isna().tolist() == [False, False, True, True, False]


@pytest.mark.parametrize("answer", ["no", "yes"])
def test_a_constant_predictor_is_marked(answer):
    metrics = group_metrics(["no", "yes"] * 2, [answer] * 4, sensitive_features=[0, 0, 1, 1])
    assert metrics.is_constant
    assert metrics.eod == 0
    assert "constant predictor" in repr(metrics)


@pytest.mark.parametrize(("label", "positives"), [(0, 0), (1, 1), (-1, 0), (True, 1)])
def test_one_numeric_class_keeps_its_meaning(label, positives):
    metrics = group_metrics([label] * 2, [label] * 2, sensitive_features=[0, 1])
    assert metrics.by_group.positives.tolist() == [positives] * 2


def test_names_and_types_change_nothing():
    y, predicted, group = sample(100, 2)
    words = np.array(["refused", "granted"])
    named = group_metrics(
        pd.Series(words[y]),
        words[predicted],
        sensitive_features=pd.Categorical.from_codes(group, ["f", "m"]),
        pos_label="granted",
    )
    plain = group_metrics(y, predicted == 1, sensitive_features=group)
    np.testing.assert_array_equal(named.counts, plain.counts)
    assert named.by_group.index.tolist() == ["f", "m"]


@pytest.mark.parametrize(
    ("predicted", "group", "message"),
    [
        ([0, 1, 1], pd.Series([0, 1, 1])[::-1], "indexes of y and sensitive_features"),
        ([0.2, 0.9, 0.6], [0, 1, 1], "scores, not labels"),
        ([-1, 1, 1], [0, 1, 1], "3 labels"),
        ([0, 1, 1], [0, 0, 0], "needs two groups"),
    ],
)
def test_input_that_would_mislead_is_refused(predicted, group, message):
    with pytest.raises(InputError, match=message):
        group_metrics(pd.Series([0, 1, 1]), predicted, sensitive_features=group)


def test_leading_axes_are_independent():
    counts = np.random.default_rng(0).integers(1, 30, size=(4, 3, 5, 2, 2))
    stacked, single = Metrics(counts), Metrics(counts[2, 1])
    for name in ("accuracy", "f1", "deo", "eod", "dp", "is_constant"):
        assert getattr(stacked, name)[2, 1] == getattr(single, name)
    assert stacked.noise_floor("eod")[2, 1] == pytest.approx(single.noise_floor("eod"))


def test_the_noise_floor_of_two_groups_has_a_closed_form():
    metrics = Metrics([[[5, 5], [12, 28]], [[5, 5], [3000, 7000]]])
    expected = np.sqrt(2 / np.pi * 0.7 * 0.3 * (1 / 40 + 1 / 10_000))
    assert metrics.noise_floor("deo") == pytest.approx(expected, rel=1e-4)


def fair_counts(n_tests, shares):
    """Test sets for a rule with the same rates in every group."""
    cells = np.multiply.outer(shares, [0.45, 0.15, 0.1, 0.3]).ravel()
    return np.random.default_rng(0).multinomial(2000, cells, n_tests).reshape(n_tests, -1, 2, 2)


@pytest.mark.parametrize("gap", ["deo", "eod", "dp"])
def test_the_noise_floor_is_the_mean_gap_of_a_fair_rule(gap):
    metrics = Metrics(fair_counts(3000, [0.5, 0.2, 0.15, 0.1, 0.05]))
    assert metrics.noise_floor(gap).mean() == pytest.approx(getattr(metrics, gap).mean(), rel=0.03)


def test_intervals_cover_the_truth_even_when_the_gap_is_zero():
    truth, covered = (
        pd.Series({"accuracy": 0.75, "f1": 0.6 / 0.85, "deo": 0, "eod": 0, "dp": 0}),
        [],
    )
    for counts in fair_counts(200, [0.7, 0.3]):
        group, y, predicted = np.indices((2, 2, 2)).reshape(3, -1).repeat(counts.ravel(), axis=1)
        ends = group_metrics(y, predicted, sensitive_features=group).intervals(0.8, n_resamples=200)
        covered.append((ends.low <= truth) & (truth <= ends.high))
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.8, atol=0.09)


def test_weights_and_further_measures_agree_with_scikit_learn():
    from sklearn import metrics

    rng = np.random.default_rng(0)
    y, predicted, group = rng.integers(2, size=(3, 500))
    weight = rng.exponential(size=500)
    found = group_metrics(y, predicted, sensitive_features=group, sample_weight=weight)

    def peer(score, rows=slice(None)):
        return score(y[rows], predicted[rows], sample_weight=weight[rows])

    def by_group(score):
        return [peer(score, group == code) for code in range(2)]

    assert found.f1 == pytest.approx(peer(metrics.f1_score))
    assert found.balanced_accuracy == pytest.approx(peer(metrics.balanced_accuracy_score))
    assert found.deo == pytest.approx(np.ptp(by_group(metrics.recall_score)))
    assert found.precision_gap == pytest.approx(np.ptp(by_group(metrics.precision_score)))
    assert found.worst_group_accuracy == pytest.approx(min(by_group(metrics.accuracy_score)))
    assert found.cost(3) == pytest.approx(
        np.average((y != predicted) * (3 - 2 * y), weights=weight)
    )


def test_only_the_ratios_of_weights_say_how_sure_a_metric_is():
    y, predicted, group = np.random.default_rng(0).integers(2, size=(3, 2000))

    def measured(weight):
        return group_metrics(y, predicted, sensitive_features=group, sample_weight=weight)

    plain, heavy, halved = map(measured, (None, np.full(2000, 1e4), np.arange(2000) % 2))
    assert heavy.intervals().to_numpy() == pytest.approx(plain.intervals().to_numpy(), abs=0.005)
    assert heavy.noise_floor() == pytest.approx(plain.noise_floor())
    assert halved.noise_floor() == pytest.approx(plain.noise_floor() * 2**0.5, rel=0.05)
