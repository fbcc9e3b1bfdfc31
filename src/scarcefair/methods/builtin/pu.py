"""The unconstrained positive-unlabeled learner."""

from typing import Any

import numpy as np

from scarcefair.methods.contract import Stream, stream_learner
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.recipe import LEARNING, Recipe


@stream_learner(blind=True, settings=LEARNING)
def pu(stream: Stream, rng: np.random.Generator, **settings: Any) -> PULearner:
    """Learn from flags, with no fairness term."""
    return PULearner(stream, rng, Recipe(**settings))
