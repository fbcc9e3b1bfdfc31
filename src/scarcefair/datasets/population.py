"""A synthetic population whose regression function and best fair classifier are known."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import optimize, special
from scipy.stats import qmc

from scarcefair.arrays import Bools, Floats, Ints

SOURCE = "Drawn from scarcefair's synthetic population. It stands for no real people."
MINORITY_SHARE = 1 / 3
CENTRES = np.array([[0.5, 0.0], [-0.5, 0.3]])
"""Given its group, a row's two features are normal around its centre, with unit variance."""


def eta(X: Floats, group: Ints) -> Floats:
    """Return P(y = 1 | x, group). Its logit is curved, so a linear model is misspecified."""
    first, second = X.T
    logit = 2.5 * np.tanh(first) + 3 * np.exp(-(second**2)) - 1.5 - 0.5 * group
    return special.expit(logit)  # type: ignore[no-any-return]


def draw(n_rows: int, rng: np.random.Generator) -> tuple[Floats, Ints, Bools]:
    """Return the features, groups and labels of independent rows."""
    group = (rng.random(n_rows) < MINORITY_SHARE).astype(np.intp)
    X = CENTRES[group] + rng.standard_normal((n_rows, 2))
    return X, group, rng.random(n_rows) < eta(X, group)


@dataclass(frozen=True)
class Quadrature:
    """Evenly spread points, over which a mean is an expectation under the population."""

    X: Floats
    group: Ints
    eta: Floats

    def counts(self, decisions: Floats | Bools) -> Floats:
        """Return the expected number of points by group, label and prediction."""
        accepted = np.asarray(decisions, dtype=float)
        parts = np.eye(2)[self.group], np.c_[1 - self.eta, self.eta], np.c_[1 - accepted, accepted]
        return np.einsum("ig,iy,ip->gyp", *parts)  # type: ignore[no-any-return]

    def bayes_rule(self, theta: float) -> Bools:
        """Apply the paper's family of rules, with the true eta and the true P(y = 1, group)."""
        joint = np.bincount(self.group, self.eta) / len(self.eta)
        factor = 2 + theta * np.array([1, -1]) / joint
        return np.asarray(self.eta * factor[self.group] >= 1)

    def optimal_theta(self) -> float:
        """Find the theta with equal true positive rates: the best fair classifier."""

        def gap(theta: float) -> float:
            positives = self.counts(self.bayes_rule(theta))[:, 1]
            return float(np.diff(positives[:, 1] / positives.sum(axis=1))[0])

        return float(optimize.brentq(gap, -2, 2, xtol=1e-6))


@cache
def quadrature(minority_points: int = 2**14) -> Quadrature:
    sizes = [round(minority_points * (1 - MINORITY_SHARE) / MINORITY_SHARE), minority_points]
    group = np.repeat([0, 1], sizes)
    uniform = np.vstack([qmc.Sobol(2, rng=0).random(size) for size in sizes])
    X = CENTRES[group] + special.ndtri(uniform)
    return Quadrature(X, group, eta(X, group))
