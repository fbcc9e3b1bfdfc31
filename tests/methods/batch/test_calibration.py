import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from scarcefair.methods.batch.calibration import fit_calibration
from scarcefair.methods.batch.laplace import fit_logistic
from scarcefair.methods.contract import LabeledScoredRows


def draw(n_rows):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, 3)), rng.integers(2, size=n_rows), rng.random(n_rows)


def test_the_mode_and_left_out_logits_agree_with_refitting():
    X, _, coin = draw(200)
    label = (coin < expit(X[:, 0])).astype(int)
    fit = fit_logistic(X, label, np.zeros(3), np.full(3, 2.0))
    peer = LogisticRegression(C=4, fit_intercept=False, tol=1e-10)
    assert fit.coefficients == pytest.approx(peer.fit(X, label).coef_[0], abs=1e-5)
    refits = [peer.fit(np.delete(X, i, 0), np.delete(label, i)).coef_[0] @ X[i] for i in range(5)]
    assert fit.left_out_logits(X, label)[:5] == pytest.approx(refits, abs=2e-3)


def test_the_evidence_agrees_with_integration():
    X, _, coin = draw(100)
    label = (coin < expit(X[:, 0])).astype(int)
    slopes = np.linspace(-3, 5, 801)
    likelihood = expit(np.outer(slopes, X[:, 0] * (2 * label - 1))).prod(axis=1)
    exact = np.log(np.trapezoid(likelihood * norm.pdf(slopes, 0.5, 0.7), slopes))
    fit = fit_logistic(X[:, :1], label, np.array([0.5]), np.array([0.7]))
    assert fit.log_evidence == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("fault", ["useless base", "useless companion", "one group's slope"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_enough_labels_recover_eta(fault, form):
    X, group, coin = draw(6000)
    curved = X[:, 0] ** 2 - 1
    truth, base = {
        "useless base": (2 * X[:, 0], X[:, 1]),
        "useless companion": (curved, curved),
        "one group's slope": (curved * np.where(group, 1.5, 0.5), curved),
    }[fault]
    rows = LabeledScoredRows(form(X), group, expit(base), (coin < expit(truth)).astype(int))
    assert abs(fit_calibration(rows, 2)(rows) - expit(truth)).mean() < 0.02


def test_a_few_labels_barely_move_a_score_that_has_no_companion():
    X, group, coin = draw(10)
    rows = LabeledScoredRows(sparse.csr_array((10, 2**18)), group, expit(X[:, 0]), coin.round())
    calibration = fit_calibration(rows, 2)
    assert calibration.companion is None
    assert calibration(rows) == pytest.approx(rows.score, abs=0.06)
