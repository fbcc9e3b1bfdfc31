"""The base with no regard for fairness."""

import numpy as np

from scarcefair.methods.contract import Rule, Scores, postprocessor


@postprocessor
def unconstrained(scores: Scores, rng: np.random.Generator) -> Rule:
    """Predict 1 where the base, which sees the group, gives at least one half."""
    return Rule(lambda score, group: score >= 0.5)
