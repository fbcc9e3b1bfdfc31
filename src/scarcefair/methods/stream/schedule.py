"""The order in which rows reach a learner: in epochs, rounds and steps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from scarcefair.arrays import Ints
from scarcefair.methods.contract import Round
from scarcefair.methods.stream.matrices import wrapped

_HELD_BACK = 0.2


@dataclass(frozen=True)
class Schedule:
    """Passes over rows 0 to `n_rows`: in that order at first, and then reshuffled.

    With several epochs the last fifth of the rows is held back, and learned once at the end. Until
    then it can tell when to stop, and then it gives the scores of new rows that thresholds need.
    """

    n_rows: int
    rounds: int
    epochs: int = 1
    seed: int = 0

    @cached_property
    def held_back(self) -> Ints:
        n_held = math.ceil(_HELD_BACK * (self.n_rows - 1)) if self.epochs > 1 else 0
        return np.arange(self.n_rows - n_held, self.n_rows)

    @cached_property
    def first_epoch(self) -> list[Ints]:
        return in_rounds(np.arange(self.n_rows - len(self.held_back)), self.rounds)

    def rounds_until(self, epochs: int | None = None) -> Iterator[tuple[Ints, bool]]:
        """Yield the rounds of so many epochs or of all, each with whether its rows are repeats."""
        rounds, rng = self.first_epoch, np.random.default_rng(self.seed)
        yield from ((index, False) for index in rounds)
        for _ in range(1, epochs or self.epochs):
            rounds = in_rounds(rng.permutation(np.concatenate(rounds)), self.rounds)
            yield from ((index, True) for index in rounds)
        n_last = math.ceil(self.rounds * _HELD_BACK / (1 - _HELD_BACK))
        yield from ((index, False) for index in in_rounds(self.held_back, n_last))


def in_steps(rows: Round, n_seen: int) -> Iterator[Round]:
    """Cut a round that is large beside the stream so far. Early steps teach most, so are small."""
    n_rows, start = len(rows.flagged), 0
    if (X := wrapped(rows.X)) is not rows.X:
        rows = Round(X, rows.group, rows.flagged, rows.label, rows.repeated)
    while n_rows - start >= 2 * (size := _step_rows(n_seen + start)):
        yield rows_at(rows, slice(start, start + size))
        start += size
    yield rows_at(rows, slice(start, None)) if start else rows


def _step_rows(n_seen: int) -> int:
    return min(max(n_seen // 16, 16), 1024)


def rows_at(rows: Round, at: Ints | slice, *, repeated: bool = False) -> Round:
    """Return some of the rows. Given an array of positions, they are copies."""
    label = None if rows.label is None else rows.label[at]
    return Round(rows.X[at], rows.group[at], rows.flagged[at], label, repeated or rows.repeated)


def in_rounds(order: Ints, rounds: int) -> list[Ints]:
    """Cut rows into so many rounds, or into rounds of one where there are fewer."""
    rounds = min(rounds, len(order))
    size, n_larger = divmod(len(order), rounds or 1)
    edges = [number * size + min(number, n_larger) for number in range(rounds + 1)]
    return [order[start:stop] for start, stop in pairwise(edges)]
