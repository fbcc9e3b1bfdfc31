"""Metrics that need more than the counts: one file each, written exactly as a drop-in is."""

from dataclasses import dataclass
from typing import Any

from scarcefair.arrays import Floats, Ints


@dataclass(frozen=True)
class Predictions:
    """What a metric is given: a value for each test row."""

    n_groups: int
    label: Ints
    group: Ints
    decision: Floats
    """0 or 1. For a randomised rule, the probability of predicting 1."""
    score: Any
    """The estimate of P(y = 1), or None if there is none. A post-processor's is its base's."""
