"""Fitting a linear model to any smooth loss, with or without linear constraints."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import minimize

from scarcefair.arrays import Floats, Matrix
from scarcefair.methods.bases.scaling import keep_columns, used_columns

Objective = Callable[[Floats], tuple[float, Floats]]
"""Maps the rows' margins to the summed loss, and to its gradient in the margins."""


@dataclass(frozen=True)
class Linear:
    weights: Floats
    intercept: float

    def __call__(self, X: Matrix) -> Floats:
        margins: Floats = X @ self.weights + self.intercept
        return margins


class LinearProblem:
    """Minimises loss(Xw + b) + |w|^2 / 2C by L-BFGS. Each solve starts where the last ended.

    `curvature` is a typical second derivative of one row's loss. The search runs in coordinates
    that whiten the Hessian which it implies, and so takes tens of steps instead of hundreds.
    """

    def __init__(self, X: Matrix, C: float, curvature: float) -> None:
        self._width, self._columns = X.shape[1], used_columns(X)
        X, ones = keep_columns(X, self._columns), np.ones((X.shape[0], 1))
        self._ridge = np.append(np.full(X.shape[1], 1 / C), 0)
        self._design: Matrix
        self._basis: Matrix
        if self._columns is not None:
            self._design = sparse.hstack([X, sparse.csr_array(ones)], format="csr")
            diagonal = curvature * self._design.power(2).sum(axis=0) + self._ridge
            self._basis = sparse.diags_array(diagonal**-0.5, format="csr")
        else:
            self._design = np.hstack([X, ones])
            hessian = curvature * (self._design.T @ self._design) + np.diag(self._ridge)
            hessian += 1e-10 * np.diag(hessian.diagonal())  # one-hot columns sum to the intercept
            self._basis = linalg.solve_triangular(linalg.cholesky(hessian), np.eye(len(hessian)))
        self._point: Floats = np.zeros(len(self._ridge))

    def solve(self, loss: Objective, zero_sums: Floats | None = None) -> Floats:
        """Return the best margins f. Given a matrix `zero_sums`, require zero_sums @ f = 0."""
        normals = np.zeros((len(self._point), 0))
        if zero_sums is not None:
            normals = self._basis.T @ (self._design.T @ zero_sums.T)
            normals, lengths, _ = np.linalg.svd(normals, full_matrices=False)
            # Where the constraint holds already, its normal is rounding noise.
            normals = normals[:, lengths > 1e-10]

        def allowed(direction: Floats) -> Floats:
            return direction - normals @ (direction @ normals)

        def objective(point: Floats) -> tuple[float, Floats]:
            parameters = self._basis @ point
            value, gradient = loss(self._design @ parameters)
            pull = self._ridge * parameters
            slope = self._basis.T @ (self._design.T @ gradient + pull)
            return value + pull @ parameters / 2, allowed(slope)

        found = minimize(
            objective, allowed(self._point), jac=True, method="L-BFGS-B", options={"ftol": 1e-8}
        )
        self._point = allowed(found.x)
        margins: Floats = self._design @ (self._basis @ self._point)
        return margins

    @property
    def model(self) -> Linear:
        """The last solution, over all the columns of X."""
        parameters, weights = self._basis @ self._point, np.zeros(self._width)
        weights[slice(None) if self._columns is None else self._columns] = parameters[:-1]
        return Linear(weights, float(parameters[-1]))
