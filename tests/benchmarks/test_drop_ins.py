"""Metrics, samplers and bases of the user's own, through a whole sweep."""

import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from scarcefair.benchmarks.metrics import Predictions
from scarcefair.benchmarks.starter import write_starter
from scarcefair.errors import InputError
from scarcefair.metrics import Metrics
from scarcefair.registry import METRICS
from scarcefair.results.analysis.runs import runs_frame

pytestmark = pytest.mark.usefixtures("tiny_study")

BASE = """
import os
import numpy as np
import scarcefair

class Centroids:  # no scikit-learn estimator
    def __init__(self, sharpness):
        self.sharpness = sharpness

    def fit(self, X, y):
        os.mkdir(f"fit-{os.urandom(8).hex()}")
        self.direction = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)

    def predict_proba(self, X):
        return 1 / (1 + np.exp(-self.sharpness * X @ self.direction))

@scarcefair.base
def centroids(seed, *, sharpness=1.0):
    return Centroids(sharpness)
"""


def test_the_built_in_metrics_against_their_definitions():
    rng = np.random.default_rng(0)
    score = np.append(rng.random(300).round(3) + 1e-4, [0, 1]).clip(0, 1)
    label = (rng.random(302) < score**2).astype(int)
    test = Predictions(1, label, 0 * label, score > 0.5, score)
    leads = score[label == 1, None] - score[label == 0]
    assert METRICS.find("auc").load().function(test) == pytest.approx(
        (np.sign(leads).mean() + 1) / 2
    )
    share, mean = calibration_curve(label, score, n_bins=10, strategy="uniform")
    expected = np.average(np.abs(share - mean), weights=np.histogram(score, 10, (0, 1))[0])
    assert METRICS.find("calibration_error").load().function(test) == pytest.approx(expected)


def test_a_metric_is_stored_with_its_direction(carry_out, write):
    write(
        "metrics/right.py",
        """
        import scarcefair

        @scarcefair.metric(higher_is_better=True)
        def right(test):
            share = 1 - abs(test.decision - test.label).mean()
            test.label[:] = 0  # its own copy
            return share
        """,
    )
    done = carry_out(methods=["constant", "hardt"], metrics=["right", "auc"], seeds=1)
    assert done.view.header.higher_is_better == {"auc": True, "right": True}
    for record in done.view.records.values():
        values = record.outcome.metrics
        assert values["right"] == pytest.approx(Metrics(np.array(record.outcome.counts)).accuracy)
        assert values["auc"] > 0.6 if record.method.name == "hardt" else np.isnan(values["auc"])
    write("metrics/right.py", "1 / 0")
    with pytest.raises(InputError, match=r"metric right does not load.*right.py, line 1"):
        carry_out(metrics=["right"])


def test_a_metric_sees_a_stream_learners_test_rows(carry_out):
    write_starter("metric", "mine")
    request = {"datasets": ["synthetic(size=2000)"], "methods": ["pu"], "seeds": 1}
    (record,) = carry_out("pu-default", metrics=["mine", "auc"], **request).records.values()
    counts = np.array(record.outcome.counts)
    errors = (counts[:, 0, 1] + counts[:, 1, 0]) / counts.sum(axis=(1, 2))
    assert record.outcome.metrics["mine"] == pytest.approx(np.ptp(errors))
    assert record.outcome.metrics["auc"] > 0.7


def test_samplers_are_swept_and_random_is_the_default(carry_out):
    write_starter("sampler", "mine")
    carry_out(seeds=1)
    done = carry_out(seeds=1, samplers=["random", "mine(batches=4)", "entropy(batches=2)"])
    runs = runs_frame(done.view)
    assert (done.n_cached, set(runs["status"])) == (4, {"ok"})
    assert set(runs["sampler"]) == {"random", "mine", "entropy(batches=2)"}
    assert "not drawn at random" in done.view.header.studies[0].description
    assert (runs["n_labeled"] == runs["labeled"]).all()
    assert runs.groupby("sampler")["accuracy"].sum().nunique() == 3


def test_a_base_needs_only_fit_and_predict_proba(carry_out, write):
    write("bases/centroids.py", BASE)
    done = carry_out(bases=["centroids(sharpness=[-1, 1])"], methods=["unconstrained"], seeds=1)
    assert [r.outcome.chosen for r in done.records.values()] == [{"base.sharpness": 1.0}] * 2


def test_a_base_can_be_the_frozen_model(carry_out, write, tiny_study):
    write("bases/centroids.py", BASE)
    tiny_study.write_text(f'protocol = "frozen"\n{tiny_study.read_text()}')
    done = carry_out(bases=["centroids"], methods=["chzhen"], seeds=1)
    assert {record.outcome.status for record in done.records.values()} == {"ok"}


def test_a_drop_in_method_gets_the_scores_without_a_second_fit(carry_out, write, folder):
    write("bases/centroids.py", BASE)
    write_starter("method", "mine")
    request = {"bases": ["centroids"], "seeds": 1}
    beside = carry_out(methods=["mine", "chzhen"], **request)
    assert len(list(folder.glob("fit-*"))) == 2  # one for each budget
    for key, record in carry_out(methods=["mine"], out="alone", **request).records.items():
        assert record.outcome.status == "ok"
        assert record.outcome == beside.records[key].outcome
