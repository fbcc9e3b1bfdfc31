"""Bayesian logistic regression under a Gaussian prior, by Laplace's approximation.

scikit-learn's has no prior mean and no penalty per coefficient, and does not return the curvature
from which the evidence and the leave-one-out predictions follow.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from scarcefair.arrays import Floats, Ints


@dataclass(frozen=True)
class Posterior:
    coefficients: Floats
    covariance: Floats
    log_evidence: float
    """How well the prior foresaw the labels."""

    def left_out_logits(self, design: Floats, label: Ints) -> Floats:
        """Return each fitted row's logit after one Newton step that forgets the row."""
        logits = design @ self.coefficients
        chance = expit(logits)
        variance = np.einsum("ij,ij->i", design @ self.covariance, design)
        leverage = variance * chance * (1 - chance)
        return np.asarray(logits - variance * (label - chance) / (1 - leverage))


def fit_logistic(design: Floats, label: Ints, mean: Floats, spread: Floats) -> Posterior:
    """Find the mode, given each coefficient's prior mean and standard deviation."""
    offset, scaled = design @ mean, design * spread

    def loss(weights: Floats) -> float:
        logits = offset + scaled @ weights
        return float(np.logaddexp(0, logits).sum() - label @ logits + weights @ weights / 2)

    weights = np.zeros(len(mean))
    current = loss(weights)
    while True:
        chance = expit(offset + scaled @ weights)
        root = scaled * np.sqrt(chance * (1 - chance))[:, None]
        curvature = root.T @ root + np.eye(len(mean))
        step = np.linalg.solve(curvature, (label - chance) @ scaled - weights)
        while (lower := loss(weights + step)) > current + 1e-9:
            step /= 2
        weights, current, progress = weights + step, lower, current - lower
        if not progress > 1e-5:
            break
    return Posterior(
        mean + weights * spread,
        np.linalg.inv(curvature) * np.outer(spread, spread),
        -current - np.linalg.slogdet(curvature)[1] / 2,
    )
