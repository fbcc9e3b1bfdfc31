"""What true labels in the fairness terms are worth, as the authors' released code has them."""

import numpy as np

from scarcefair.methods.contract import Stream, stream_learner
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.recipe import Recipe
from scarcefair.metrics import Criterion


@stream_learner(blind=True, oracle=True)
def fopu_oracle(
    stream: Stream,
    rng: np.random.Generator,
    *,
    risk: str = "upu",
    loss: str = "double_hinge",
    optimizer: str = "adagrad",
    step: float = 1.0,
    l2: float = 0.0,
    criterion: Criterion = "equalized_odds",
    form: str = "combined",
    strength: float = 0.01,
    penalty: float = 0.1,
    sign: int | None = None,
) -> PULearner:
    """As fopu, but the fairness terms read the hidden labels."""
    recipe = Recipe(
        risk=risk,
        loss=loss,
        optimizer=optimizer,
        step=step,
        l2=l2,
        criterion=criterion,
        form=form,
        strength=strength,
        penalty=penalty,
        sign=sign,
        labels_for_fairness=True,
    )
    return PULearner(stream, rng, recipe)
