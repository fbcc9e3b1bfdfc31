"""The online learner: one objective, fed to any backbone a round at a time."""

import math
from dataclasses import replace

import numpy as np

from scarcefair.arrays import Bools, Floats, Ints, Matrix
from scarcefair.errors import InputError
from scarcefair.methods.contract import Round, Stream
from scarcefair.methods.stream.backbones import build_backbone
from scarcefair.methods.stream.fairness import Fairness
from scarcefair.methods.stream.late import Amended, Lag, LateFlags
from scarcefair.methods.stream.matrices import stacked
from scarcefair.methods.stream.monitor import Monitor
from scarcefair.methods.stream.rates import Prior
from scarcefair.methods.stream.recipe import Recipe
from scarcefair.methods.stream.risks import (
    LOSSES,
    FlagLikelihood,
    Objective,
    RunningNegativeRisk,
    Term,
    UnbiasedRisk,
)
from scarcefair.methods.stream.schedule import in_steps, rows_at

_DIVERGED = 1e5
"""No useful model has scores of this size: every loss here is flat or huge long before."""
_CATCH_UP = 1.25
"""Late flags are learned so much faster than flags come, so that a burst of them is worked off."""


class DivergedError(InputError, FloatingPointError):
    """The steps were too large for the data."""


class PULearner:
    """Steps down a PU risk, plus fairness terms, and predicts f(x) > 0."""

    def __init__(self, stream: Stream, rng: np.random.Generator, recipe: Recipe) -> None:
        self.recipe = recipe
        self.backbone = build_backbone(
            stream.base, stream.n_features, rng, recipe.optimizer, recipe.l2
        )
        self.monitor = Monitor(stream.n_groups, stream.prior, recipe.memory)
        self.flag_rate: Floats = np.ones(stream.n_groups)
        self.fairness = None
        if recipe.strength or recipe.penalty:
            self.fairness = Fairness(
                stream.n_groups,
                recipe.criterion,
                recipe.form,
                recipe.strength,
                recipe.penalty,
                recipe.sign,
            )
        self.n_rows = 0
        """The rows stepped on, in all epochs."""
        self._negative_risk = RunningNegativeRisk()
        self._late: LateFlags | None = None
        self._lag = Lag()
        self._fairness_due = 0.0

    def learn(self, rows: Round) -> None:
        if not rows.repeated:
            self.admit(rows.flagged, rows.group)
        self.train(rows)

    def admit(
        self, flagged: Bools, group: Ints, now: tuple[int, Prior | None] | None = None
    ) -> None:
        """Count a round's flags, or change nothing and raise.

        Where the number of groups or the prior may have changed, `now` gives both.
        """
        n_groups, prior = now or (len(self.flag_rate), self.monitor.counts.prior)
        self.monitor.admit(flagged, group, n_groups, prior)
        if self.fairness and (n_new := n_groups - len(self.flag_rate)):
            self.fairness.histogram.add_groups(n_new)
            self._fairness_due = 0

    def train(self, rows: Round) -> None:
        """Step on admitted rows: in several steps, if they are many beside the stream so far."""
        for part in in_steps(rows, self.n_rows):
            self.step(part)

    def step(self, rows: Round) -> None:
        """Take one step on admitted rows, as the paper does for each round."""
        n_rows, late = len(rows.flagged), self._late_flags_for(rows)
        with np.errstate(over="ignore", invalid="ignore"):
            self.backbone.row_norm.add(rows.X)
            forward = self.backbone.forward(rows.X if late is None else stacked([rows.X, late.X]))
            self._record(rows, self._checked(forward.scores, _DIVERGED)[:n_rows])
            objective = self.objective(rows) if late is None else self._amended(rows, late)
            self.backbone.step(forward, objective, n_rows, self.recipe.step_size)

    def add_flags(self, rows: Round) -> None:
        """Take flags for rows that came without. They count at once, and join the next steps."""
        recipe, scores = self.recipe, self.scores(rows.X)
        self.monitor.add_late_flags(self._lag.made_up(scores, rows.group), rows.group)
        if self.fairness and not recipe.labels_for_fairness:
            self.fairness.histogram.add_flags(scores, rows.group)
        self._refresh_if_due()
        if recipe.risk == "nnpu":
            change = -1 / self.flag_rate[rows.group]
            self._negative_risk.add(LOSSES[recipe.loss], change, scores, 0)
        self._late = self._late or LateFlags()
        self._late.add(rows)
        if self._late.is_full:
            self.step(rows_at(rows, slice(0)))

    def scores(self, X: Matrix) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return self._checked(self.backbone.scores(X), math.inf)

    def predict(self, X: Matrix, group: Ints | None = None) -> Bools:
        return self.scores(X) > 0

    def predict_proba(self, X: Matrix, group: Ints | None = None) -> Floats:
        return self.monitor.latest.probabilities(self.scores(X), group)

    @property
    def details(self) -> dict[str, float]:
        by_flag = self.monitor.counts.by_flag
        positives = (by_flag[:, 1] / self.flag_rate).sum()
        return {"prior": min(1.0, float(positives / max(by_flag.sum(), 1)))}

    def evidence(self, rows: Round, *, of_labels: bool) -> tuple[Bools, Floats]:
        """Return the flags and their rates. To an oracle, labels are flags that miss no one."""
        if not of_labels:
            return rows.flagged, self.flag_rate
        if rows.label is None:
            raise InputError("An oracle needs the hidden labels, but the round has none.")
        return rows.label == 1, np.ones_like(self.flag_rate)

    def objective(self, rows: Round) -> Objective:
        """Return the risk and then the fairness terms, as the running statistics have them."""
        recipe = self.recipe
        flagged, flag_rate = self.evidence(rows, of_labels=recipe.labels_for_risk)
        rate = flag_rate[rows.group]
        risk: Term
        if recipe.risk == "likelihood":
            risk = FlagLikelihood(flagged, rate)
        elif recipe.risk == "nnpu":
            risk = self._negative_risk.risk(LOSSES[recipe.loss], flagged / rate)
        else:
            risk = UnbiasedRisk(LOSSES[recipe.loss], flagged / rate)
        if self.fairness is None:
            return Objective([risk])
        flagged, _ = self.evidence(rows, of_labels=recipe.labels_for_fairness)
        return Objective([risk, *self.fairness.terms(flagged, rows.group)])

    def _late_flags_for(self, rows: Round) -> Round | None:
        if self._late is None or not self._late.n_waiting:
            return None
        return self._late.pop(math.ceil(_CATCH_UP * self.monitor.counts.share * len(rows.flagged)))

    def _amended(self, rows: Round, late: Round) -> Term:
        as_sent = replace(late, flagged=~late.flagged)
        terms = self.objective(rows), self.objective(late), self.objective(as_sent)
        return Amended(*terms, len(rows.flagged))

    def _record(self, rows: Round, scores: Floats) -> None:
        """Update the running statistics with scores given before learning."""
        recipe = self.recipe
        self.n_rows += len(scores)
        self.monitor.add_scores(rows, scores if self._late is None else self._as_late(rows, scores))
        if self.fairness:
            flagged, _ = self.evidence(rows, of_labels=recipe.labels_for_fairness)
            self.fairness.histogram.add(scores, flagged, rows.group)
        self._refresh_if_due()
        if recipe.risk == "nnpu":
            flagged, flag_rate = self.evidence(rows, of_labels=recipe.labels_for_risk)
            negative = 1 - flagged / flag_rate[rows.group]
            self._negative_risk.add(LOSSES[recipe.loss], negative, scores, len(scores))

    def _as_late(self, rows: Round, scores: Floats) -> Floats:
        """Score new rows as late flags are: by the averaged weights, which barely feel a row."""
        averaged = self.scores(rows.X)
        self._lag.add(scores, averaged, rows.group, self.monitor.histogram.total / 4)
        return self._lag.made_up(averaged, rows.group)

    def _refresh_if_due(self) -> None:
        if self.monitor.is_snapshot_due:
            self.monitor.take_snapshot()
            self.flag_rate = self._flag_rates()
        if self.fairness and self.n_rows >= self._fairness_due:
            self._fairness_due = self.n_rows + min(self.n_rows, self.recipe.memory) / 100
            is_oracle = self.recipe.labels_for_fairness
            self.fairness.refresh(np.ones_like(self.flag_rate) if is_oracle else self.flag_rate)

    def _flag_rates(self) -> Floats:
        return self.monitor.rough_flag_rates(scores_are_logits=self.recipe.risk == "likelihood")

    def _checked(self, scores: Floats, limit: float) -> Floats:
        if not scores @ scores < limit**2 * (len(scores) + 1):
            raise DivergedError(
                f"The learner diverged: after {self.n_rows:,} rows its scores reach "
                f"{np.abs(scores).max():.3g}. Lower step (now {self.recipe.step_size:g}), raise "
                "l2, or scale the features."
            )
        return scores
