"""Linear models in the feature space of a Gaussian kernel, exact or approximate."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from scarcefair.arrays import Floats, Ints, Matrix
from scarcefair.errors import InputError
from scarcefair.methods.bases.linear import both_classes

MAX_EXACT_ROWS = 8000
"""The kernel matrix of this many rows takes half a gigabyte."""

_BLOCK_CELLS = 2**20


@dataclass(frozen=True)
class Expansion:
    """The function f(x) = sum over i of weights_i * exp(-gamma |x - centres_i|^2) + intercept."""

    centres: Matrix
    weights: Floats
    intercept: float
    gamma: float

    def __call__(self, X: Matrix) -> Floats:
        used = np.flatnonzero(self.weights)
        centres, weights = self.centres[used], self.weights[used]
        values = np.full(X.shape[0], self.intercept)
        if used.size:
            step = max(_BLOCK_CELLS // used.size, 1)
            for start in range(0, X.shape[0], step):
                block = X[start : start + step].astype(np.float64)
                values[start : start + step] += rbf_kernel(block, centres, self.gamma) @ weights
        return values


def exact_kernel(X: Matrix, gamma: float) -> Any:
    if X.shape[0] > MAX_EXACT_ROWS:
        raise InputError(
            f"An exact kernel takes at most {MAX_EXACT_ROWS:,} labeled rows, not {X.shape[0]:,}. "
            f"Approximate it with the base's setting components, as in rbf_svm(components=300)."
        )
    return rbf_kernel(X.astype(np.float64), gamma=gamma)


def nystroem(X: Matrix, gamma: float, components: int, seed: int) -> Any:
    """Return a fitted Nystroem map, whose centres are a random sample of the rows."""
    size = min(components, X.shape[0])
    features = Nystroem(gamma=gamma, n_components=size, random_state=seed)
    return features.set_output(transform="default").fit(X.astype(np.float64))


class KernelMachine(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A linear `solver` on kernel features, or an SVC on the kernel matrix itself."""

    def __init__(self, solver: Any, gamma: float, components: int | None, seed: int) -> None:
        self.solver = solver
        self.gamma = gamma
        self.components = components
        self.seed = seed

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        solver = clone(self.solver)
        self.left_out_margins_ = None
        if self.components is not None:
            features = nystroem(X, self.gamma, self.components, self.seed)
            solver.fit(features.transform(X), y, sample_weight)
            self.left_out_margins_, intercept = solver.left_out_margins_, solver.margin_.intercept
            centres, weights = (
                features.components_,
                solver.margin_.weights @ features.normalization_,
            )
        elif isinstance(solver, SVC):
            solver.fit(exact_kernel(X, self.gamma), y, sample_weight)
            centres, weights = X[solver.support_], solver.dual_coef_[0]
            intercept = solver.intercept_[0]
        else:
            # The rows of L in K = L L' are exact features. Pivoting stops at K's numerical rank.
            factor, pivots, rank, _ = lapack.dpstrf(
                exact_kernel(X, self.gamma).T, tol=1e-8, lower=True, overwrite_a=True
            )
            factor, order = np.tril(factor[:, :rank]), pivots - 1
            solver.fit(factor, y[order], None if sample_weight is None else sample_weight[order])
            centres, intercept = X[order[:rank]], solver.margin_.intercept
            weights = solve_triangular(factor[:rank], solver.margin_.weights, trans="T", lower=True)
        self.classes_ = solver.classes_
        self.expansion_ = Expansion(centres, weights, float(intercept), self.gamma)
        return self

    def decision_function(self, X: Matrix) -> Floats:
        return self.expansion_(X)

    def predict_proba(self, X: Matrix) -> Floats:
        """Return probabilities, which mean something only if the solver is logistic."""
        return both_classes(expit(self.expansion_(X)))
