"""Training stream learners, and choosing their settings and stopping point.

Nothing here is handed a test row, nor a hidden label unless the run is an oracle's.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from scarcefair.arrays import Floats, Ints
from scarcefair.benchmarks.protocols.stream_rows import copy_of, decisions_of
from scarcefair.errors import ScarcefairError
from scarcefair.methods.contract import LabeledRows, Learner, Round
from scarcefair.methods.selection import Selection, select
from scarcefair.methods.stream.rates import Prior, estimated_counts
from scarcefair.metrics import Metrics, confusion_counts

KEPT_SHARE = 0.98
"""Of the best F1. The 90% that is usual for accuracy would give away several points of it."""

HELD_OUT_SHARE = 0.2

Judge = Callable[[Ints, Floats], tuple[float, float]]
"""Maps the decisions on some rows of the stream to their quality and their gap."""


def judge_by_flags(stream: Round, n_groups: int, prior: Prior | None) -> Judge:
    """Estimate F1 and EOd from flags. Without a prior, settle for what flags alone can tell."""

    def judge(index: Ints, decisions: Floats) -> tuple[float, float]:
        flagged, group = stream.flagged[index], stream.group[index]
        if prior is not None:
            estimate = Metrics(estimated_counts(flagged, decisions, group, n_groups, prior))
            return estimate.f1, estimate.eod
        counts = confusion_counts(flagged.astype(np.intp), decisions, group, n_groups)
        (_, unflagged_hits), (misses, hits) = counts.sum(axis=0)
        # The geometric mean of precision and recall, up to a constant (Lee and Liu 2003).
        quality = hits / np.sqrt(max((hits + misses) * (hits + unflagged_hits), 1))
        return quality, Metrics(counts).deo

    return judge


def judge_by_labels(rows: LabeledRows, n_groups: int) -> Judge:
    """Measure F1 and EOd as only an oracle can."""

    def judge(index: Ints, decisions: Floats) -> tuple[float, float]:
        true = Metrics(confusion_counts(rows.label[index], decisions, rows.group[index], n_groups))
        return true.f1, true.eod

    return judge


@dataclass(frozen=True)
class Schedule:
    """The order in which a stream's rows are served: as given at first, and then reshuffled."""

    order: Ints
    rounds: int
    epochs: int
    seed: int

    def __iter__(self) -> Iterator[list[Ints]]:
        """Yield each epoch's rounds."""
        order, rng = self.order, np.random.default_rng(self.seed)
        for _ in range(self.epochs):
            yield np.array_split(order, min(self.rounds, len(order)))
            order = rng.permutation(order)


@dataclass(frozen=True)
class Choice:
    learner: Learner
    candidate: int
    epochs: int


@dataclass(frozen=True)
class Trainer:
    stream: Round
    schedule: Schedule
    blind: bool

    def train(self, learner: Learner, epochs: int) -> Learner:
        for rounds in islice(self.schedule, epochs):
            self._serve(learner, rounds)
        return learner

    def choose(
        self, candidates: Sequence[Callable[[], Learner]], judge: Judge, rule: Selection
    ) -> Choice:
        """Return the best candidate at its best epoch, passing over those that diverge."""
        order, epochs = self.schedule.order, self.schedule.epochs
        if epochs == 1 and len(candidates) == 1:
            return Choice(self.train(candidates[0](), 1), 0, 1)
        trainer = self
        trial: Callable[[Learner], Iterator[tuple[Ints, Floats]]] = self._predict_then_learn
        if epochs > 1:
            # After one epoch only rows that were held out are still new to the learner.
            kept, held = np.split(order, [round((1 - HELD_OUT_SHARE) * len(order))])
            trainer = replace(self, schedule=replace(self.schedule, order=kept))
            trial = partial(trainer._score_each_epoch, held)

        choices, figures, failure = [], [], None
        for number, new_learner in enumerate(candidates):
            learner = new_learner()
            try:
                measured = [judge(*answers) for answers in trial(learner)]
            except FloatingPointError as error:
                failure = error
                continue
            choices += [Choice(learner, number, epoch + 1) for epoch in range(epochs)]
            figures += measured
        if not choices:
            raise ScarcefairError(f"Every candidate diverged. The last: {failure}")
        quality, gap = np.transpose(figures)
        best = choices[select(quality, gap, rule, KEPT_SHARE)]
        if best.epochs == epochs:
            return best
        # Replaying gives back the very model that was judged, and asks no learner to be copyable.
        return replace(best, learner=trainer.train(candidates[best.candidate](), best.epochs))

    def _predict_then_learn(self, learner: Learner) -> Iterator[tuple[Ints, Floats]]:
        """Score the later half of one pass, each round before it is learned.

        This withholds no row from the learner, yet tests it on half of a small group's few flags.
        """
        [rounds] = self.schedule
        half = len(rounds) // 2
        self._serve(learner, rounds[:half])
        decisions = []
        for index in rounds[half:]:
            rows = copy_of(self.stream, index)
            decisions.append(decisions_of(learner, rows, blind=self.blind))
            learner.learn(rows)
        yield np.concatenate(rounds[half:]), np.concatenate(decisions)

    def _score_each_epoch(self, held: Ints, learner: Learner) -> Iterator[tuple[Ints, Floats]]:
        rows = copy_of(self.stream, held)
        for rounds in self.schedule:
            self._serve(learner, rounds)
            yield held, decisions_of(learner, rows, blind=self.blind)

    def _serve(self, learner: Learner, rounds: list[Ints]) -> None:
        for index in rounds:
            learner.learn(copy_of(self.stream, index))
