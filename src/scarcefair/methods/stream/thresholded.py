"""An unconstrained learner, made fair by a threshold for each group."""

import numpy as np

from scarcefair.arrays import Bools, Floats, Ints, Matrix
from scarcefair.methods.contract import Round, Stream
from scarcefair.methods.goal import Goal
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.recipe import Recipe
from scarcefair.metrics.criteria import gap_name


class ThresholdedLearner(PULearner):
    """Predicts f(x) > the group's threshold. It needs the group to predict, as `fopu` does not.

    The thresholds come from scores that past weights gave. So f is the mean of those weights, each
    weighted as its scores are in the histogram.
    """

    def __init__(
        self, stream: Stream, rng: np.random.Generator, recipe: Recipe, goal: Goal
    ) -> None:
        super().__init__(stream, rng, recipe)
        self.goal = goal

    def step(self, rows: Round) -> None:
        super().step(rows)
        kept = 1 - len(rows.flagged) / max(self.monitor.histogram.total, len(rows.flagged), 1)
        for weights in self.backbone.weights:
            weights.average(kept)

    def thresholds(self) -> Floats:
        return self.monitor.latest.thresholds(self.goal)

    def predict(self, X: Matrix, group: Ints | None = None) -> Bools:
        return self.scores(X) > self.thresholds()[0 if group is None else group]

    @property
    def details(self) -> dict[str, float]:
        """What the audit says of the prior and the gap, so that a study can check it."""
        return self.monitor.latest.summary(self.thresholds(), gap_name(self.goal.criterion))

    def _flag_rates(self) -> Floats:
        """Err upward. A rate that is too low spoils the ranking, and the scale does not matter."""
        rates = super()._flag_rates()
        return rates**0.8 if self.monitor.counts.prior is None else rates


class SharedThresholdLearner(ThresholdedLearner):
    """The same scores, cut for everyone where the goal's metric is best. It needs no group."""

    def thresholds(self) -> Floats:
        curves = self.monitor.latest.curves
        return np.full(len(self.flag_rate), curves.shared_threshold(self.goal))
