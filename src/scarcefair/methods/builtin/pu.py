"""The unconstrained positive-unlabeled learner."""

import numpy as np

from scarcefair.methods.contract import Stream, stream_learner
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.recipe import Recipe


@stream_learner(blind=True)
def pu(
    stream: Stream,
    rng: np.random.Generator,
    *,
    risk: str = "upu",
    loss: str = "double_hinge",
    optimizer: str = "adagrad",
    step: float = 1.0,
    l2: float = 0.0,
) -> PULearner:
    """Learn from flags, with no fairness term."""
    recipe = Recipe(risk=risk, loss=loss, optimizer=optimizer, step=step, l2=l2)
    return PULearner(stream, rng, recipe)
