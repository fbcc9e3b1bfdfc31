"""What the same learner reaches when no label is hidden."""

import numpy as np

from scarcefair.methods.contract import Stream, stream_learner
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.recipe import Recipe
from scarcefair.metrics import Criterion


@stream_learner(blind=True, oracle=True)
def supervised(
    stream: Stream,
    rng: np.random.Generator,
    *,
    loss: str = "double_hinge",
    optimizer: str = "adagrad",
    step: float = 1.0,
    l2: float = 0.0,
    criterion: Criterion = "equalized_odds",
    form: str = "combined",
    strength: float = 0.0,
    penalty: float = 0.0,
    sign: int | None = None,
) -> PULearner:
    """Learn from every label, by default with no fairness term."""
    recipe = Recipe(
        loss=loss,
        optimizer=optimizer,
        step=step,
        l2=l2,
        criterion=criterion,
        form=form,
        strength=strength,
        penalty=penalty,
        sign=sign,
        labels_for_risk=True,
        labels_for_fairness=True,
    )
    return PULearner(stream, rng, recipe)
