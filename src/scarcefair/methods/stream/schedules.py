"""Offline learning: the same learner, fed shuffled passes over fixed rows."""

import numpy as np

from scarcefair.arrays import Ints
from scarcefair.methods.contract import Round
from scarcefair.methods.stream.learner import PULearner, take

_ROWS_AT_ONCE = 8192


def learn_offline(learner: PULearner, rows: Round, epochs: int, rng: np.random.Generator) -> None:
    """Make `epochs` passes over admitted rows. Where thresholds follow, a quarter get just one.

    Thresholds need scores from a model that has not seen the rows, so that quarter comes last.
    """

    def one_pass(order: Ints, *, are_new: bool) -> None:
        for start in range(0, len(order), _ROWS_AT_ONCE):
            learner.train(take(rows, order[start : start + _ROWS_AT_ONCE]), are_new=are_new)

    order = rng.permutation(len(rows.flagged))
    n_last = len(order) // 4 if epochs > 1 and learner.recipe.average else 0
    last, repeated = order[:n_last], order[n_last:]
    for epoch in range(epochs):
        one_pass(rng.permutation(repeated), are_new=epoch == 0)
    if n_last:
        learner.histogram.forget()
        one_pass(last, are_new=True)
