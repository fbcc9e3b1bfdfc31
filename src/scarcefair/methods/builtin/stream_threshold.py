"""Chzhen et al.'s post-processing, carried to Jung and Wang's streams of flags."""

from typing import Any

import numpy as np

from scarcefair.methods.contract import Stream, stream_learner
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.recipe import LEARNING, Recipe
from scarcefair.methods.stream.thresholded import DEFAULT_RISK, DEFAULT_STEP, ThresholdedLearner
from scarcefair.methods.stream.thresholds import Goal
from scarcefair.metrics import Criterion


@stream_learner(
    settings=LEARNING | {"risk": DEFAULT_RISK, "step": DEFAULT_STEP, "memory": Recipe.memory}
)
def stream_threshold(
    stream: Stream,
    rng: np.random.Generator,
    *,
    criterion: Criterion = "equalized_odds",
    tolerance: float = 0.0,
    metric: str = "kappa",
    **settings: Any,
) -> ThresholdedLearner:
    """An unconstrained PU learner with a threshold for each group, chosen from flags alone."""
    recipe = Recipe(**settings, split_rounds=True, average=True)
    return ThresholdedLearner(PULearner(stream, rng, recipe), Goal(criterion, tolerance, metric))
