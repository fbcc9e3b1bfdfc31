"""A fixed-size summary of the scores that a learner gave to rows before it learned from them."""

import math

import numpy as np

from scarcefair.arrays import Bools, Floats, Ints

N_BINS = 256
_BINS_PER_RADIAN = (N_BINS - 1e-6) / np.pi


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
    stream, and never more than `memory` rows.
    """

    def __init__(self, n_groups: int, share: float, memory: float) -> None:
        self.counts = np.zeros((n_groups, 2, N_BINS))
        self._share = share
        self._memory = memory
        self._n_rows = 0
        self._total = 0.0

    def add_groups(self, n_new: int) -> None:
        self.counts = np.pad(self.counts, [(0, n_new), (0, 0), (0, 0)])

    def add(self, scores: Floats, flagged: Bools, group: Ints) -> None:
        fade = self._fade(len(scores))
        self._n_rows += len(scores)
        self._total = fade * self._total + len(scores)
        self.counts *= fade
        cells = (2 * group + flagged) * N_BINS + position_of(scores).astype(np.intp)
        np.add.at(self.counts.reshape(-1), cells, 1.0)

    def forget(self) -> None:
        """Let the rows to come outweigh all that came before."""
        self.counts *= 1e-6
        self._total *= 1e-6

    def old_share(self, n_new: int) -> float:
        """Return the share of the counts that will be old once `n_new` rows are added."""
        old = self._fade(n_new) * self._total
        return old / (old + n_new)

    def _fade(self, n_new: int) -> float:
        horizon = min(self._share * (self._n_rows + n_new), self._memory)
        return max(math.exp(-n_new / horizon), 1e-9)
