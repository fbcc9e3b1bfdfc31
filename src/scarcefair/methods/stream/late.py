"""Flags that come after their rows have been learned as unflagged."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from scarcefair.arrays import Floats, Ints
from scarcefair.methods.contract import Round
from scarcefair.methods.stream.matrices import stacked
from scarcefair.methods.stream.risks import Term
from scarcefair.methods.stream.schedule import rows_at

MOST_WAITING = 10_000


class LateFlags:
    """A queue of flagged rows, which join the steps on new rounds a few at a time.

    A step on flags alone would lift every score, and one on unflagged rows alone would lower it.
    Taken together they pull against each other, as they do when flags are on time.
    """

    def __init__(self) -> None:
        self._waiting: deque[Round] = deque()
        self.n_waiting = 0

    @property
    def is_full(self) -> bool:
        return self.n_waiting > MOST_WAITING

    def add(self, rows: Round) -> None:
        self._waiting.append(rows_at(rows, np.arange(len(rows.group))))
        self.n_waiting += len(rows.group)

    def pop(self, n_rows: int) -> Round:
        """Remove and return the oldest rows: so many, or more if too many are waiting."""
        n_rows = max(min(n_rows, self.n_waiting), self.n_waiting - MOST_WAITING)
        self.n_waiting -= n_rows
        parts = []
        while n_rows:
            part = self._waiting.popleft()
            if len(part.group) > n_rows:
                self._waiting.appendleft(rows_at(part, slice(n_rows, None)))
                part = rows_at(part, slice(n_rows))
            parts.append(part)
            n_rows -= len(part.group)
        group = np.concatenate([part.group for part in parts])
        ones = np.ones_like(group)
        return Round(stacked([part.X for part in parts]), group, ones == 1, ones)


class Lag:
    """How far each group's scores under the averaged weights have lately trailed the current ones.

    A histogram of averaged scores describes an older model than the one that predicts. Groups
    drift differently as it learns, so thresholds set from that histogram would open a gap.
    """

    def __init__(self) -> None:
        self._sums: Floats = np.zeros((2, 0))

    def add(self, current: Floats, averaged: Floats, group: Ints, n_remembered: float) -> None:
        middle = (current + averaged) / 2
        weight = expit(middle) * expit(-middle)  # only the rows in doubt decide a threshold
        sums = self._of_groups(group) * np.exp(-len(group) / max(n_remembered, 1))
        for total, values in zip(sums, (weight * (current - averaged), weight), strict=True):
            total += np.bincount(group, values, len(total))
        self._sums = sums

    def made_up(self, averaged: Floats, group: Ints) -> Floats:
        """Return the scores with their group's lag added."""
        lag, weight = self._of_groups(group)
        return np.asarray(averaged + (lag / (weight + 1))[group])

    def _of_groups(self, group: Ints) -> Floats:
        """Return the sums, with zeros for any new group."""
        n_new = group.max(initial=0) + 1 - self._sums.shape[1]
        return np.pad(self._sums, [(0, 0), (0, n_new)]) if n_new > 0 else self._sums


@dataclass(slots=True)
class Amended:
    """A round's objective, then for rows after the round's their flagged less their unflagged."""

    of_round: Term
    flagged: Term
    unflagged: Term
    n_rows: int

    def value(self, scores: Floats) -> Any:
        new, late = np.split(scores, [self.n_rows], axis=-1)
        change = self.flagged.value(late) - self.unflagged.value(late)
        return self.of_round.value(new) + change * late.shape[-1] / self.n_rows

    def slopes(self, scores: Floats) -> Floats:
        new, late = np.split(scores, [self.n_rows], axis=-1)
        change = self.flagged.slopes(late) - self.unflagged.slopes(late)
        return np.concatenate([self.of_round.slopes(new), change], axis=-1)
