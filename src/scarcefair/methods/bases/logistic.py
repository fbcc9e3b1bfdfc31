"""Logistic regression, and what it would give each row had that row been left out."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from scarcefair.arrays import Floats, Ints

# scikit-learn 1.10 replaces C with its inverse.
_TAKES_ALPHA = "alpha" in LogisticRegression().get_params()


def logistic_regression(C: float, solver: str) -> Any:
    return LogisticRegression(solver=solver, **({"alpha": 1 / C} if _TAKES_ALPHA else {"C": C}))


def left_out_logits(model: Any, X: Floats, y: Ints, weight: Floats | None = None) -> Floats:
    """Forget each fitted row by one Newton step from the fit, which needs no refit."""
    logits, weights = X @ model.coef_[0] + model.intercept_[0], 1.0 if weight is None else weight
    chance, design = expit(logits), np.column_stack([X, np.ones(len(X))])
    information = weights * chance * (1 - chance)
    penalty = np.append(np.full(X.shape[1], model.alpha if _TAKES_ALPHA else 1 / model.C), 1e-9)
    curvature = (design.T * information) @ design + np.diag(penalty)
    variance = (design @ np.linalg.inv(curvature) * design).sum(axis=1)
    return np.asarray(logits - variance * weights * (y - chance) / (1 - variance * information))
