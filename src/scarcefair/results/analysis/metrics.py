"""The metrics that follow from a record's counts, and which way each is better."""

from collections.abc import Mapping

from scarcefair.spec import Spec

GAPS = ("deo", "eod", "dp")
"""A constant predictor closes each of these, and each has a noise floor."""
FLOORS = {gap: f"{gap}_floor" for gap in GAPS}
GROUP_RATES = ("tpr", "fpr", "positive_rate")

_HIGHER = ("accuracy", "f1", "balanced_accuracy", "worst_group_accuracy", "kappa")
_LOWER = (*GAPS, "precision_gap")
COUNTED = ("accuracy", "f1", *_LOWER, *_HIGHER[2:], "acceptance")


def fp_cost_of(metric: str) -> float | None:
    """Return the 5 of the metric `cost(fp_cost=5)`, or None for any other metric."""
    match Spec.parse(metric).settings if metric.startswith("cost(") else {}:
        case {"fp_cost": int(cost) | float(cost), **rest} if not rest:
            return cost
    return None


def competes(metric: str, stored: Mapping[str, bool]) -> bool:
    """Say whether a metric has a best value, so that it gets bold type and a ranking."""
    return metric in (*_HIGHER, *_LOWER, *stored) or fp_cost_of(metric) is not None


def loss_sign(metric: str, stored: Mapping[str, bool]) -> int:
    """Return the factor that makes lower mean better.

    `stored` says, for each metric that the records hold, whether higher is better.
    """
    return -1 if stored.get(metric, metric in (*_HIGHER, "tpr")) else 1
