"""What a stream's flags and scores have said so far, in constant memory."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from scarcefair.arrays import Bools, Floats, Ints
from scarcefair.methods.contract import Round
from scarcefair.methods.stream.histogram import Histogram
from scarcefair.methods.stream.prior import FlagCounts, best_bin_flag_rate, relative_flag_rates
from scarcefair.methods.stream.rates import Prior, flag_rates
from scarcefair.methods.stream.snapshot import Snapshot

_SNAPSHOTS_KEPT = 20


class Monitor:
    """Counts the flags, keeps the histogram of scores, and takes snapshots of it.

    The histogram barely moves until a tenth of it is new, so only then is a snapshot due.
    """

    def __init__(self, n_groups: int, prior: Prior | None, memory: float) -> None:
        self.counts = FlagCounts(n_groups, prior)
        self.histogram = Histogram(n_groups, share=0.7, memory=memory)
        self.snapshots: deque[Snapshot] = deque(maxlen=_SNAPSHOTS_KEPT)
        self._was_repeating = False
        self._news = 0.0
        self.take_snapshot()

    @property
    def latest(self) -> Snapshot:
        return self.snapshots[-1]

    @property
    def is_snapshot_due(self) -> bool:
        return self._news >= self.histogram.total / 10

    def admit(self, flagged: Bools, group: Ints, n_groups: int, prior: Prior | None) -> None:
        """Count a round's flags and make room for new groups, or change nothing and raise."""
        n_new, old_prior = n_groups - len(self.counts.by_flag), self.counts.prior
        self.counts.add(flagged, group, n_groups, prior)
        if n_new or self.counts.prior != old_prior:
            self.histogram.add_groups(n_new)
            self._news = math.inf

    def add_scores(self, rows: Round, scores: Floats) -> None:
        """Record the scores of admitted rows. That of a row already learned says nothing."""
        if not rows.repeated:
            if self._was_repeating:
                # After more epochs, the model is no longer the one that gave the old scores.
                self.histogram.forget()
            self.histogram.add(scores, rows.flagged, rows.group)
            self._news += len(scores)
        self._was_repeating = rows.repeated

    def add_late_flags(self, scores: Floats, group: Ints) -> None:
        """Record flags for rows that came without, or change nothing and raise."""
        self.counts.add_late(group)
        self.histogram.add_flags(scores, group)
        # A flag is as much news as the rows that one flag comes with.
        self._news += len(scores) / self.counts.share

    def take_snapshot(self) -> None:
        self._news = 0
        if self.snapshots:
            self.snapshots[-1] = replace(self.latest)  # without what was worked out from it
        seen, prior = self.histogram, self.counts.prior
        self.snapshots.append(Snapshot(seen.n_rows, seen.n_flags, seen.by_flag(), prior))

    def rough_flag_rates(self, *, scores_are_logits: bool) -> Floats:
        """Return flag rates to learn with, which cannot wait for the posterior.

        Logits mean the same in every group, and so they can tell the groups' rates apart.
        """
        prior, by_flag = self.counts.prior, self.latest.by_flag
        if prior is None:
            rates = np.full(len(by_flag), best_bin_flag_rate(by_flag.sum(axis=0)))
        else:
            rates = flag_rates(self.counts.by_flag, prior)
        if scores_are_logits and not isinstance(prior, tuple):
            rates = np.minimum(rates * relative_flag_rates(by_flag), 1)
        return rates
