"""An unconstrained learner, made fair by a threshold for each group."""

from typing import Any

import numpy as np

from scarcefair.arrays import Bools, Floats, Ints, Matrix
from scarcefair.methods.contract import Round
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.thresholds import Curves, Goal

DEFAULT_RISK, DEFAULT_STEP = "likelihood", 2.0
"""Thresholds need scores that rank the rows. A hinge gives one score to all that are below even
odds, which for a rare class may be every row, and uPU with a smooth loss is unbounded below."""


class ThresholdedLearner:
    """Predicts f(x) > the group's threshold. It needs the group to predict, as `fopu` does not."""

    def __init__(self, learner: PULearner, goal: Goal) -> None:
        self.learner = learner
        self.goal = goal.checked()
        self._memo: tuple[Floats, Goal, Floats] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_memo": None}

    @property
    def details(self) -> dict[str, float]:
        return self.learner.details

    def learn(self, rows: Round) -> None:
        self.learner.learn(rows)

    def curves(self) -> Curves:
        return Curves(self.learner.snapshot, self.learner.flag_rate)

    def thresholds(self, goal: Goal) -> Floats:
        """Solve on demand, once a snapshot, so that learning never waits for it."""
        snapshot, memo = self.learner.snapshot, self._memo
        if not self.learner.flags.by_flag[:, 1].any():
            return np.zeros(len(snapshot))
        if memo is None or memo[0] is not snapshot or memo[1] != goal:
            memo = self._memo = snapshot, goal, self.curves().choose(goal).thresholds
        return memo[2]

    def decision_function(self, X: Matrix) -> Floats:
        return self.learner.decision_function(X)

    def predict(self, X: Matrix, group: Ints) -> Bools:
        return self.decision_function(X) > self.thresholds(self.goal)[group]
