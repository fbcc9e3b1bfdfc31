"""Fairness-aware online positive-unlabeled learning (Jung and Wang 2024)."""

from typing import Any

import numpy as np

from scarcefair.methods.contract import Stream, stream_learner
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.recipe import FAIRNESS_LOSS, LEARNING, Recipe


@stream_learner(blind=True, settings=LEARNING | FAIRNESS_LOSS)
def fopu(stream: Stream, rng: np.random.Generator, **settings: Any) -> PULearner:
    """Jung and Wang's convex fairness loss on a PU risk, from flags alone."""
    return PULearner(stream, rng, Recipe(**settings))
