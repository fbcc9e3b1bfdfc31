"""The online learner: one objective, fed to any backbone a round at a time."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from scarcefair.arrays import Bools, Floats, Ints, Matrix
from scarcefair.errors import InputError
from scarcefair.methods.contract import Round, Stream
from scarcefair.methods.stream.backbones import build_backbone
from scarcefair.methods.stream.fairness import Fairness
from scarcefair.methods.stream.histogram import Histogram
from scarcefair.methods.stream.prior import FlagCounts
from scarcefair.methods.stream.rates import Prior, count_flags, flag_rates
from scarcefair.methods.stream.recipe import Recipe
from scarcefair.methods.stream.risks import (
    LOSSES,
    FlagLikelihood,
    NonNegativeRisk,
    RunningNegativeRisk,
    Term,
    UnbiasedRisk,
)

_DIVERGED = 1e5
"""No useful model has scores of this size: every loss here is flat or huge long before."""


class DivergedError(InputError, FloatingPointError):
    """The steps were too large for the data."""


@dataclass(slots=True)
class Objective:
    """A sum of terms on fixed rows. Calling it gives the value and its gradient in the scores."""

    terms: list[Term]

    def value(self, scores: Floats) -> Any:
        return sum(term.value(scores) for term in self.terms)

    def slopes(self, scores: Floats) -> Floats:
        slopes = self.terms[0].slopes(scores)
        for term in self.terms[1:]:
            slopes += term.slopes(scores)
        return slopes

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        return float(self.value(scores)), self.slopes(scores) / len(scores)


class PULearner:
    """Takes one step a round down a PU risk, plus fairness terms, and predicts f(x) > 0."""

    def __init__(self, stream: Stream, rng: np.random.Generator, recipe: Recipe) -> None:
        self.recipe = recipe
        self.backbone = build_backbone(
            stream.base, stream.n_features, rng, recipe.optimizer, recipe.l2
        )
        self.flags = FlagCounts(stream.n_groups, stream.prior)
        self.flag_rate: Floats = np.ones(stream.n_groups)
        self.histogram = Histogram(stream.n_groups, share=0.7, memory=recipe.memory)
        self.snapshot = self.histogram.counts.copy()
        """The histogram as of the last refresh. It is replaced, never changed."""
        self._negative_risk = RunningNegativeRisk()
        self._fairness = None
        if recipe.strength or recipe.penalty:
            self._fairness = Fairness(
                stream.n_groups,
                recipe.criterion,
                recipe.form,
                recipe.strength,
                recipe.penalty,
                recipe.sign,
            )
        self.n_rows = 0
        self._next_refresh = 0.0

    @property
    def details(self) -> dict[str, float]:
        return {"prior": self.flags.positive_share(self.flag_rate)}

    def decision_function(self, X: Matrix) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return self._checked(self.backbone.scores(X), math.inf)

    def predict(self, X: Matrix, group: object = None) -> Bools:
        return self.decision_function(X) > 0

    def learn(self, rows: Round, *, are_new: bool = True) -> None:
        """Learn from a round. Rows that have come before are no evidence of rates."""
        if are_new:
            self.admit(rows.flagged, rows.group, len(self.flag_rate), self.flags.prior)
        self.train(rows, are_new=are_new)

    def admit(self, flagged: Bools, group: Ints, n_groups: int, prior: Prior | None) -> None:
        """Count a round's flags against the prior, and make room for groups that are new."""
        n_new, old_prior = n_groups - len(self.flag_rate), self.flags.prior
        self.flags.add(flagged, group, n_groups, prior)
        if n_new or self.flags.prior != old_prior:
            self.histogram.add_groups(n_new)
            if self._fairness is not None:
                self._fairness.add_groups(n_new)
            self._refresh()
            self._next_refresh = 0.0

    def train(self, rows: Round, *, are_new: bool = True) -> None:
        """Step on rows that have been admitted."""
        n_rows, start = len(rows.flagged), 0
        while self.recipe.split_rounds and n_rows - start >= 2 * (size := _step_rows(self.n_rows)):
            self._step(take(rows, slice(start, start + size)), are_new)
            start += size
        self._step(take(rows, slice(start, None)) if start else rows, are_new)

    def fixed_objective(self, rows: Round, signs_from: Floats | None = None) -> Objective:
        """Return the objective on a whole set of rows, without L2, for a batch optimiser.

        The flag rate and the cells' shares are those of the rows. The fairness terms keep the
        branches that apply at the scores `signs_from`, by default this learner's own.
        """
        flag_rate = self.flag_rate
        if self.flags.prior is not None:
            by_flag = count_flags(rows.flagged, rows.group, len(flag_rate))
            flag_rate = flag_rates(by_flag, self.flags.prior)
        terms = [self._risk(rows, flag_rate, None)]
        if (fairness := copy.deepcopy(self._fairness)) is not None:
            scores = self.decision_function(rows.X) if signs_from is None else signs_from
            flagged, flag_rate = _evidence(rows, flag_rate, self.recipe.labels_for_fairness)
            fairness.histogram.counts[:] = 0
            fairness.histogram.add(scores, flagged, rows.group)
            fairness.refresh(flag_rate)
            terms += fairness.terms(flagged, rows.group)
        return Objective(terms)

    def _step(self, rows: Round, are_new: bool) -> None:
        kept = self.histogram.old_share(len(rows.flagged)) if self.recipe.average else 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            self.backbone.learn(
                rows.X, lambda scores: self._observe(rows, scores, are_new), self.recipe.step, kept
            )

    def _observe(self, rows: Round, scores: Floats, are_new: bool) -> Term:
        """Update the running statistics with scores given before learning."""
        self._checked(scores, _DIVERGED)
        if are_new and (self.recipe.average or self.flags.prior is None):
            self.histogram.add(scores, rows.flagged, rows.group)
        self.n_rows += len(scores)
        # Running statistics barely move until the stream has grown, so reading them can wait.
        if is_due := self.n_rows >= self._next_refresh:
            self._next_refresh = self.n_rows + min(self.n_rows, self.recipe.memory) / 100
            self._refresh()
        terms = [self._risk(rows, self.flag_rate, scores)]
        if self._fairness is not None:
            flagged, flag_rate = _evidence(rows, self.flag_rate, self.recipe.labels_for_fairness)
            self._fairness.histogram.add(scores, flagged, rows.group)
            if is_due:
                self._fairness.refresh(flag_rate)
            terms += self._fairness.terms(flagged, rows.group)
        return Objective(terms)

    def _refresh(self) -> None:
        self.snapshot = self.histogram.counts.copy()
        self.flag_rate = self.flags.flag_rates(self.snapshot)

    def _risk(self, rows: Round, flag_rate: Floats, round_scores: Floats | None) -> Term:
        flagged, flag_rate = _evidence(rows, flag_rate, self.recipe.labels_for_risk)
        if self.recipe.risk == "likelihood":
            return FlagLikelihood(flagged, flag_rate[rows.group])
        loss, positive = LOSSES[self.recipe.loss], flagged / flag_rate[rows.group]
        if self.recipe.risk == "upu":
            return UnbiasedRisk(loss, positive)
        if round_scores is None:
            return NonNegativeRisk(loss, positive)
        return self._negative_risk.risk(loss, positive, round_scores)

    def _checked(self, scores: Floats, limit: float) -> Floats:
        if not scores @ scores < limit**2 * (len(scores) + 1):
            raise DivergedError(
                f"The learner diverged: after {self.n_rows:,} rows its scores reach "
                f"{np.abs(scores).max():.3g}. Lower step (now {self.recipe.step:g}), raise l2, or "
                "scale the features."
            )
        return scores


def _step_rows(n_seen: int) -> int:
    """Return the rows for one step: few at first, while every step teaches much."""
    return min(max(n_seen // 8, 16), 1024)


def take(rows: Round, at: Ints | slice) -> Round:
    label = None if rows.label is None else rows.label[at]
    return Round(rows.X[at], rows.group[at], rows.flagged[at], label)


def _evidence(rows: Round, flag_rate: Floats, use_labels: bool) -> tuple[Bools, Floats]:
    """Return the flags and their rate. To an oracle, labels are flags that miss no positive."""
    if not use_labels:
        return rows.flagged, flag_rate
    if rows.label is None:
        raise InputError("An oracle needs the hidden labels, but the round has none.")
    return rows.label == 1, np.ones_like(flag_rate)
