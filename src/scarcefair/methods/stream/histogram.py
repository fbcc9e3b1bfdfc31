"""A fixed-size summary of the scores that a learner gave to rows before it learned from them."""

import math
from typing import Any

import numpy as np

from scarcefair.arrays import Bools, Floats, Ints

N_BINS = 256
_BINS_PER_RADIAN = (N_BINS - 1e-6) / np.pi
_MOST_UNCOUNTED = 2048


def score_at(position: Floats) -> Floats:
    """Return the score that lies `position` bins below the top of the histogram."""
    angle: Floats = np.clip((N_BINS / 2 - position) / _BINS_PER_RADIAN, -np.pi / 2, np.pi / 2)
    return 2 * np.tan(angle)


def position_of(scores: Floats) -> Floats:
    """Invert `score_at`. Bins are even in arctan: fine near zero, and no score is out of range."""
    return N_BINS / 2 - np.arctan(scores / 2) * _BINS_PER_RADIAN


CENTRES = score_at(np.arange(N_BINS) + 0.5)


class Histogram:
    """Counts by group, flag and score, highest scores first, in which old rows fade.

    Early scores came from a worse model, so the counts cover about the latest `share` of the
    stream, and never more than `memory` rows. Rows are binned many rounds at a time, since a small
    round costs about as much as a large one.
    """

    def __init__(self, n_groups: int, share: float, memory: float) -> None:
        self._counts = np.zeros((n_groups, 3, N_BINS))
        """Rows that came unflagged, rows that came flagged, and flags that came late."""
        self._uncounted: list[tuple[Floats, Ints, Any]] = []
        """Scores that are not yet in the counts, with their lines there and their weight."""
        self._n_uncounted = 0
        self._faded = 1.0
        """What all counts and weights have yet to be multiplied by."""
        self._share = share
        self._memory = memory
        self.n_rows = self.n_flags = self._n_late = 0
        self.total = 0.0
        """The rows that it holds, each counted as far as it has not faded."""

    def __getstate__(self) -> dict[str, Any]:
        self._count()
        return vars(self)

    def by_flag(self) -> Floats:
        """Return a copy of the counts, shaped (group, flag, bin)."""
        self._count()
        counts = self._counts[:, :2] * self._faded
        if self._n_late:
            late = self._counts[:, 2] * self._faded
            # A burst of late flags has faded less than its rows, but must not outnumber them.
            due = self._n_late * self.total / self.n_rows
            moved = np.minimum(late * due / max(late.sum(), due), counts[:, 0])
            counts[:, 0] -= moved
            counts[:, 1] += moved
        return counts

    def add_groups(self, n_new: int) -> None:
        self._counts = np.pad(self._counts, [(0, n_new), (0, 0), (0, 0)])

    def add(self, scores: Floats, flagged: Bools, group: Ints) -> None:
        self._scale(self._fade(len(scores)))
        self.n_rows += len(scores)
        self.n_flags += int(np.count_nonzero(flagged))
        self.total += len(scores)
        self._note(scores, 3 * group + flagged)

    def add_flags(self, scores: Floats, group: Ints) -> None:
        """Record flags for rows that were added without them."""
        self._n_late += len(scores)
        self.n_flags += len(scores)
        self._note(scores, 3 * group + 2)

    def forget(self) -> None:
        """Let the rows to come outweigh all that came before."""
        self._scale(1e-6)

    def _note(self, scores: Floats, line: Ints) -> None:
        self._uncounted.append((scores, line, 1 / self._faded))
        self._n_uncounted += len(scores)
        if self._n_uncounted > _MOST_UNCOUNTED:
            self._count()

    def _count(self) -> None:
        if not self._uncounted:
            return
        scores, line, weight = self._uncounted[0]
        if len(self._uncounted) > 1:
            rounds, lines, weights = zip(*self._uncounted, strict=True)
            scores, line = np.concatenate(rounds), np.concatenate(lines)
            weight = np.array(weights).repeat([len(part) for part in rounds])
        cells = line * N_BINS + position_of(scores).astype(np.intp)
        np.add.at(self._counts.reshape(-1), cells, weight)
        self._uncounted, self._n_uncounted = [], 0

    def _scale(self, factor: float) -> None:
        self._faded *= factor
        self.total *= factor
        if self._faded < 1e-100:
            self._count()
            self._counts *= self._faded
            self._faded = 1.0

    def _fade(self, n_new: int) -> float:
        horizon = min(self._share * (self.n_rows + n_new), self._memory)
        return max(math.exp(-n_new / horizon), 1e-9)
