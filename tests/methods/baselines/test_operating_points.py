"""The baselines at a set cost or positive rate, on scores that are true probabilities."""

import numpy as np
import pytest

from scarcefair.methods.contract import LabeledScoredRows, Scores
from scarcefair.metrics import Metrics, confusion_counts
from scarcefair.registry import METHODS

METHOD_NAMES = ["unconstrained", "hardt", "pseudo_label", "chzhen"]


def measured(name, **settings):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=20_000)
    score = rng.beta(1 + group / 2, 6)
    label = (rng.random(len(score)) < score).astype(np.intp)
    rows = LabeledScoredRows(np.empty((len(score), 0)), group, score, label)
    scores = Scores(2, len(score), rows, lambda: rows, lambda: score)
    rule = METHODS.find(name).load()(scores, rng, **settings)
    return Metrics(confusion_counts(label, np.asarray(rule(score, group), float), group, 2))


@pytest.mark.parametrize("name", METHOD_NAMES)
@pytest.mark.parametrize(("rate", "expected"), [(0.2, 0.2), ((0.3, 0.6), 0.3)])
def test_the_positive_rate_is_met(name, rate, expected):
    found = measured(name, positive_rate=rate)
    assert found.acceptance == pytest.approx(expected, abs=0.002)
    assert (found.deo < 0.04) == (name != "unconstrained")


@pytest.mark.parametrize("name", METHOD_NAMES)
def test_a_rule_that_is_told_the_cost_has_the_least_of_it(name):
    costs = {told: measured(name, fp_cost=told).cost(0.2) for told in (0.05, 0.2, 0.5, 1)}
    assert min(costs, key=costs.get) == 0.2
