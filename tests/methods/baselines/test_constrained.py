import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from scarcefair.errors import UnusableDataError
from scarcefair.methods.baselines import donini
from scarcefair.methods.baselines.zafar import TOLERANCE, fit_zafar
from scarcefair.methods.bases.linear import logistic_regression

layouts = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
group_counts = pytest.mark.parametrize("n_groups", [2, 4])


def sample(n_groups, n_rows=300):
    rng = np.random.default_rng(0)
    group, label = rng.integers(n_groups, size=n_rows), rng.integers(2, size=n_rows)
    X = rng.normal(size=(n_rows, 6)) + label[:, None] * [1, 1, 0.5, 0, 0, 0]
    X[np.arange(n_rows), group] += 1.5
    return X, label, group


def mean_positives(values, label, group):
    return np.array([values[(label == 1) & (group == g)].mean(axis=0) for g in np.unique(group)])


@layouts
@group_counts
def test_donini_is_the_svm_that_is_orthogonal_to_u(layout, n_groups):
    X, label, group = sample(n_groups)
    model = donini.fit_linear(layout(X), label, group, n_groups, C=0.1)
    u = np.diff(mean_positives(X, label, group), axis=0)
    np.testing.assert_allclose(u @ model.weights, 0, atol=1e-10)
    projected = X - X @ np.linalg.pinv(u) @ u
    svm = LinearSVC(C=0.1, intercept_scaling=100, tol=1e-8).fit(projected, label)
    np.testing.assert_allclose(model(layout(X)), svm.decision_function(projected), atol=5e-3)


def test_kernel_donini_is_the_svm_on_the_projected_kernel():
    X, label, group = sample(2)
    model = donini.fit_kernel(X[:200], label[:200], group[:200], 2, C=2.0, gamma=0.2)
    kernel = rbf_kernel(X, gamma=0.2)
    k_u = np.subtract(*mean_positives(kernel[:200], label[:200], group[:200]))
    kernel -= np.outer(k_u, k_u) / np.subtract(*mean_positives(k_u[:200], label[:200], group[:200]))
    svm = SVC(C=2.0, kernel="precomputed").fit(kernel[:200, :200], label[:200])
    np.testing.assert_allclose(model(X[200:]), svm.decision_function(kernel[200:, :200]), atol=5e-3)


@layouts
@group_counts
@pytest.mark.parametrize("approximate", [False, True])
def test_kernel_donini_equalises_the_positives_mean_margins(layout, n_groups, approximate):
    X, label, group = sample(n_groups)
    problem = (layout(X), label, group, n_groups, 1.0, 0.1)
    model = donini.fit_nystroem(*problem, 50, 0) if approximate else donini.fit_kernel(*problem)
    margin = model(layout(X))
    assert np.ptp(mean_positives(margin, label, group)) < 1e-8
    assert np.mean((margin >= 0) == label) > 0.7


def test_donini_gives_nothing_up_when_the_groups_are_alike():
    X, label, _ = sample(2)
    X, label, group = np.tile(X, (2, 1)), np.tile(label, 2), np.arange(600) // 300
    linear = LinearSVC(C=0.1, intercept_scaling=100, tol=1e-8).fit(X, label)
    ours = donini.fit_linear(X, label, group, 2, 0.1)
    np.testing.assert_allclose(ours(X), linear.decision_function(X), atol=5e-3)
    ours = donini.fit_kernel(X, label, group, 2, 1.0, 0.1)
    np.testing.assert_allclose(
        ours(X), SVC(gamma=0.1).fit(X, label).decision_function(X), atol=1e-2
    )


def covariances(margin, label, group):
    missed, group = np.minimum(margin[label == 1], 0), group[label == 1]
    return np.array([np.cov(group == g, missed, bias=True)[0, 1] for g in np.unique(group)])


@layouts
@group_counts
@pytest.mark.parametrize("bound", [0.0, 0.005])
def test_zafar_meets_a_bound_that_logistic_regression_breaks(layout, n_groups, bound):
    X, label, group = sample(n_groups)
    free = LogisticRegression().fit(X, label).decision_function(X)
    assert np.abs(covariances(free, label, group)).max() > 0.006
    margin = fit_zafar(layout(X), label, group, n_groups, 1.0, bound)(layout(X))
    assert np.abs(covariances(margin, label, group)).max() == pytest.approx(
        bound, abs=2 * TOLERANCE
    )


def test_zafar_with_a_loose_bound_is_logistic_regression():
    X, label, group = sample(2)
    expected = logistic_regression(0.3).set_params(tol=1e-8).fit(X, label).decision_function(X)
    np.testing.assert_allclose(fit_zafar(X, label, group, 2, 0.3, bound=9)(X), expected, atol=5e-3)


@group_counts
def test_zafar_loses_no_more_than_a_general_solver(n_groups):
    X, label, group = sample(n_groups)

    def loss(p):
        return np.logaddexp(0, (1 - 2 * label) * (X @ p[:-1] + p[-1])).sum() + p[:-1] @ p[:-1] / 2

    fair = {"type": "eq", "fun": lambda p: covariances(X @ p[:-1] + p[-1], label, group)[1:]}
    general = minimize(loss, minimize(loss, np.zeros(7)).x, constraints=fair)
    ours = fit_zafar(X, label, group, n_groups, C=1.0)
    assert loss(np.append(ours.weights, ours.intercept)) < 1.001 * general.fun


@pytest.mark.parametrize("fit", [donini.fit_linear, fit_zafar])
def test_a_group_with_no_positive_is_unusable(fit):
    X, label, group = sample(2)
    with pytest.raises(UnusableDataError, match="Group 1 has no labeled positives"):
        fit(X, label * (group == 0), group, 2, 1.0)
