"""The plug-in rule for equal opportunity between two groups (Chzhen et al. 2019), solved exactly.

With p_s the estimate of P(y = 1, group s), the rule predicts 1 where

    eta * (2 + theta / p_0) >= 1   in group 0,      eta * (2 - theta / p_1) >= 1   in group 1,

and theta minimises the gap between the estimated true positive rates. The signed gap is a falling
step function of theta, so bisection finds the step at which it changes sign.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from scarcefair.arrays import Floats
from scarcefair.methods.batch.curves import Curve


def solve_theta(curves: Sequence[Curve]) -> tuple[float, Floats]:
    """Return theta, and the two groups' thresholds."""
    n_rows = sum(curve.rows[-1] for curve in curves)
    shares = [float(curve.positives[-1] / n_rows) for curve in curves]
    steps = np.unique(
        _steps_near_parity(curves[1], shares[1], curves[0], shares[0])
        + [-step for step in _steps_near_parity(curves[0], shares[0], curves[1], shares[1])]
        + [-2, 2]
    )
    thetas = np.append((steps[1:] + steps[:-1]) / 2, 0.0)

    thresholds = np.array([[_threshold(-t, shares[0]), _threshold(t, shares[1])] for t in thetas])
    rates, risk = [], 0.0
    for curve, threshold in zip(curves, thresholds.T, strict=True):
        cut = curve.cut_at(threshold)
        rates.append(curve.positives[cut] / curve.positives[-1])
        risk += (curve.rows[cut] - 2 * curve.positives[cut]) / n_rows
    # No tie-break looks at the sign of theta, so swapping the groups changes no prediction.
    best = np.lexsort((abs(thetas), np.round(risk, 12), abs(rates[1] - rates[0]).round(12)))[0]
    return float(thetas[best]), thresholds[best]


def _threshold(theta: float, share: float) -> float:
    """Return group 1's threshold. Group 0's is the same function of minus theta."""
    slope = 2 - theta / share
    return 1 / slope if slope > 0 else np.inf


def _steps_near_parity(own: Curve, share: float, other: Curve, other_share: float) -> list[float]:
    """Return the values of theta at which `own`, as group 1, steps just around equal rates."""

    def step(cut: int) -> float:
        eta = float(own.lowest_accepted[cut])
        return max(share * (2 - 1 / eta), -2) if eta > 0 else -2

    def has_caught_up(cut: int) -> bool:
        other_cut = other.cut_at(_threshold(-step(cut), other_share))
        other_rate = other.positives[other_cut] / other.positives[-1]
        return bool(own.positives[cut] / own.positives[-1] >= other_rate)

    cuts = range(1, len(own.rows))
    crossing = bisect_left(cuts, True, key=has_caught_up)
    return [step(cut) for cut in cuts[max(crossing - 3, 0) : crossing + 3]]
