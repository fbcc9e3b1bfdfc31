"""How many rows in each bin of a histogram are positive, with less noise than flags / flag rate.

A small group has few flags, but many unflagged rows whose scores say much about their labels.
So the flags only adjust a smooth curve that all groups share, until they are many.
"""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit

from scarcefair.arrays import Floats

_PRIOR_SD = np.array([2.0, 0.5])
"""How far a group's intercept and slope are expected to be from the shared curve's."""
_TRUST = 100
"""The rows that a bin needs before its own flags count as much as the curve."""
_NEWTON_STEPS = 6


def positive_shares(by_flag: Floats, flag_rate: Floats) -> Floats:
    """Return P(y = 1 | group, bin), from counts by group, flag and bin, highest scores first."""
    n_rows, n_flagged = by_flag.sum(axis=1), by_flag[:, 1]
    rate = flag_rate[:, None]
    pooled = n_rows.sum(axis=0) + 1e-9
    shared = isotonic_regression(
        (n_flagged / rate).sum(axis=0) / pooled, weights=pooled, increasing=False
    ).x
    curve = _adjusted(logit(np.clip(shared, 1e-3, 0.99)), n_rows, n_flagged, rate)
    shares: Floats = (n_flagged / rate + _TRUST * curve) / (n_rows + _TRUST)
    return np.minimum(shares, 1)


def _adjusted(shared: Floats, n_rows: Floats, n_flagged: Floats, rate: Floats) -> Floats:
    """Fit P(flag) = rate * sigmoid(a + (1 + b) * shared) for each group, by Fisher scoring."""
    design = np.stack([np.ones_like(shared), shared])
    precision = np.diag(_PRIOR_SD**-2.0)
    change = np.zeros((len(rate), 2))
    for _ in range(_NEWTON_STEPS):
        curve = expit(shared + change @ design)
        expected = n_rows * rate * curve
        leverage = (1 - curve) / (1 + 1e-9 - rate * curve)
        gradient = ((n_flagged - expected) * leverage) @ design.T - change @ precision
        information = (design * (expected * leverage * (1 - curve))[:, None]) @ design.T
        change += np.linalg.solve(information + precision, gradient[..., None])[..., 0].clip(-1, 1)
    return expit(shared + change @ design)
