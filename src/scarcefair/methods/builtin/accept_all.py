"""The stream learner to beat: perfectly fair, of no use, and with a high F1 for a common class."""

import numpy as np

from scarcefair.arrays import Bools, Matrix
from scarcefair.methods.contract import Round, Stream, stream_learner


class AcceptAll:
    def learn(self, rows: Round) -> None:
        pass

    def predict(self, X: Matrix, group: None) -> Bools:
        return np.ones(X.shape[0], dtype=bool)


@stream_learner(blind=True)
def accept_all(stream: Stream, rng: np.random.Generator) -> AcceptAll:
    """Predict that every row is positive."""
    return AcceptAll()
