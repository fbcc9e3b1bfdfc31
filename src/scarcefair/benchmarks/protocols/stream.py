"""The stream protocol: learn from rounds of flagged rows, then predict held-out labeled rows."""

from collections.abc import Hashable
from functools import cached_property, partial
from itertools import product
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from scarcefair.arrays import Bools, Floats, Ints
from scarcefair.benchmarks.protocols.experiment import Conditions, Experiment, chosen_of, details_of
from scarcefair.benchmarks.protocols.stream_rows import (
    decisions_of,
    flagged_stream,
    prior_of,
    stream_and_test,
)
from scarcefair.benchmarks.protocols.stream_selection import (
    Schedule,
    Trainer,
    judge_by_flags,
    judge_by_labels,
)
from scarcefair.methods.contract import LabeledRows, Learner, Method, Stream
from scarcefair.methods.selection import Selection
from scarcefair.methods.stream.backbones import backbone_defaults
from scarcefair.metrics import confusion_counts
from scarcefair.results.storage.record import Outcome
from scarcefair.spec import Settings, Spec, grid_points


class StreamConditions(Conditions):
    hidden: float = Field(0.5, ge=0, lt=1)
    """The share of the positives that bear no flag."""
    rounds: PositiveInt = 200
    """In each epoch. A stream with fewer rows has one round for each."""
    epochs: PositiveInt = 1
    """One is online learning. More is offline, and stops at the epoch that selection prefers."""
    prior_source: Literal["overall", "per_group", "estimated"] = "overall"
    """The share of positives in the stream: told to the learner, or left for it to estimate."""
    prior_scale: PositiveFloat = 1.0
    """A told prior is wrong by this factor."""
    flag_ratio: float = Field(1.0, gt=0, le=1)
    """Positives of the smallest group are flagged this many times as often as the others."""
    shift: Literal["steady", "group_arrives", "flags_halve"] = "steady"
    """At mid-stream, the smallest group first appears, or the chance of a flag is halved."""
    selection: Selection = "two_step"
    """The best F1, or the least EOd among the candidates near it."""
    select_on: Literal["flags", "labels"] = "flags"

    def shared(self) -> Hashable:
        # Online runs are too short for a task each, and offline runs too long to pile up.
        return None if self.epochs == 1 else self

    @property
    def oracle(self) -> bool:
        return self.select_on == "labels"


class StreamExperiment(Experiment[StreamConditions]):
    conditions = StreamConditions
    kinds = ("stream_learner",)
    base_defaults = staticmethod(backbone_defaults)

    def run(self, method: Method, settings: Settings, conditions: StreamConditions) -> Outcome:
        rows, test = self._rows
        n_groups, blind = self.dataset.n_groups, method.traits.blind
        order, prior = self._order(conditions), self._prior(conditions)
        draws = self.rng("flags").random(len(order))
        chance = self._flag_chance(conditions)
        stream = flagged_stream(rows, draws, chance, oracle=method.traits.oracle)

        def new_learner(own: Settings, backbone: Settings) -> Learner:
            known = Stream(rows.X.shape[1], n_groups, prior, Spec(self.base.name, backbone))
            learner: Learner = method(known, self.rng("method"), **own)
            return learner

        points = list(product(grid_points(settings), grid_points(self.base.settings)))
        judge = (
            judge_by_labels(rows, n_groups)
            if conditions.oracle
            else judge_by_flags(stream, n_groups, prior)
        )
        shuffles = int(self.rng("epochs").integers(2**32))
        schedule = Schedule(order, conditions.rounds, conditions.epochs, shuffles)
        choice = Trainer(stream, schedule, blind).choose(
            [partial(new_learner, *point) for point in points], judge, conditions.selection
        )

        own, backbone = points[choice.candidate]
        chosen = chosen_of("base", self.base.settings, backbone)
        chosen |= chosen_of("method", settings, own)
        decisions = decisions_of(choice.learner, test, blind=blind)
        n_flagged = int(stream.flagged.sum())
        return Outcome(
            n_labeled=n_flagged,
            n_unlabeled=len(order) - n_flagged,
            counts=confusion_counts(test.label, decisions, test.group, n_groups).tolist(),
            chosen=chosen | ({"epochs": choice.epochs} if conditions.epochs > 1 else {}),
            details=details_of(choice.learner),
        )

    @cached_property
    def _rows(self) -> tuple[LabeledRows, LabeledRows]:
        return stream_and_test(self.dataset, self.seed)

    @cached_property
    def _in_smallest_group(self) -> Bools:
        group = self._rows[0].group
        codes, sizes = np.unique(group, return_counts=True)
        return np.asarray(group == codes[sizes.argmin()])

    def _order(self, conditions: StreamConditions) -> Ints:
        order = np.arange(len(self._in_smallest_group))
        if conditions.shift != "group_arrives":
            return order
        early = order[~self._in_smallest_group][: len(order) // 2]
        late = self.rng("shift").permutation(np.setdiff1d(order, early))
        return np.concatenate([early, late])

    def _flag_chance(self, conditions: StreamConditions) -> Floats:
        ratio = np.where(self._in_smallest_group, conditions.flag_ratio, 1.0)
        if conditions.shift == "flags_halve":
            ratio[len(ratio) // 2 :] /= 2
        return (1 - conditions.hidden) * ratio

    def _prior(self, conditions: StreamConditions) -> float | tuple[float, ...] | None:
        """Return the one fact about the hidden labels that the setting grants a learner."""
        if conditions.prior_source == "estimated":
            return None
        rows, scale = self._rows[0], conditions.prior_scale
        if conditions.prior_source == "overall":
            return prior_of(rows.label, scale)
        groups = range(self.dataset.n_groups)
        return tuple(prior_of(rows.label[rows.group == group], scale) for group in groups)
