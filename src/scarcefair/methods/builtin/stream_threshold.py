"""Chzhen et al.'s post-processing, carried to Jung and Wang's streams of flags."""

import numpy as np

from scarcefair.methods.contract import Stream, stream_learner
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.recipe import Recipe
from scarcefair.methods.stream.thresholded import DEFAULT_RISK, DEFAULT_STEP, ThresholdedLearner
from scarcefair.methods.stream.thresholds import Goal
from scarcefair.metrics import Criterion


@stream_learner
def stream_threshold(
    stream: Stream,
    rng: np.random.Generator,
    *,
    risk: str = DEFAULT_RISK,
    loss: str = "double_hinge",
    optimizer: str = "adagrad",
    step: float = DEFAULT_STEP,
    l2: float = 0.0,
    criterion: Criterion = "equalized_odds",
    tolerance: float = 0.0,
    metric: str = "kappa",
    memory: int = 100_000,
) -> ThresholdedLearner:
    """An unconstrained PU learner with a threshold for each group, chosen from flags alone."""
    recipe = Recipe(
        risk=risk,
        loss=loss,
        optimizer=optimizer,
        step=step,
        l2=l2,
        memory=memory,
        split_rounds=True,
        average=True,
    )
    return ThresholdedLearner(PULearner(stream, rng, recipe), Goal(criterion, tolerance, metric))
