"""What stands in for the group when a rule may not be told it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from scarcefair.arrays import Floats, Ints, Matrix
from scarcefair.methods.batch.calibration import Calibration
from scarcefair.methods.contract import ScoredRows


def fit_membership(X: Matrix, group: Ints) -> Any:
    """Fit P(group | x), which needs no labels."""
    return LogisticRegression(solver="newton-cg").fit(X, group)


@dataclass(frozen=True)
class GroupGuess:
    membership: Any
    calibration: Calibration | None

    def __call__(self, X: Matrix, scores: Floats) -> tuple[Floats, Floats]:
        """Return eta were each row in each group, and the probability that it is."""
        membership = self.membership.predict_proba(X).T
        eta = np.broadcast_to(scores, membership.shape)
        if self.calibration:
            supposed = [ScoredRows(X, np.full(len(s), group), s) for group, s in enumerate(eta)]
            eta = np.array([self.calibration(rows) for rows in supposed])
        return eta, membership
