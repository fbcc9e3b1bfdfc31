"""Counting flags against a prior that is told, and quick estimates of c = P(flag | y = 1)."""

import math

import numpy as np
from scipy.special import expit

from scarcefair.arrays import Bools, Floats, Ints
from scarcefair.errors import InputError
from scarcefair.methods.stream.histogram import CENTRES
from scarcefair.methods.stream.rates import Prior, count_flags

_TOO_SURPRISING = math.log(1e7)
_GUESSED_LIFT, _FEW_FLAGS = 4, 200
"""Until there are so many flags, a positive is guessed to have 4 times a row's odds of a flag."""
_LENT_FLAGS = 10
"""A group is lent so many flags at everyone's rate."""
_NEAR_TOP, _PROMISED = expit(CENTRES) ** 4, expit(CENTRES) ** 5


class FlagCounts:
    """How many rows of each group came, and how many of them were flagged."""

    def __init__(self, n_groups: int, prior: Prior | None) -> None:
        self.by_flag: Floats = np.zeros((n_groups, 2))
        self.prior = _checked(prior, n_groups)

    @property
    def share(self) -> float:
        """The flagged share of all rows."""
        return float(self.by_flag[:, 1].sum() / max(self.by_flag.sum(), 1))

    def add(self, flagged: Bools, group: Ints, n_groups: int, prior: Prior | None) -> None:
        """Count a round, or change nothing and raise if the prior cannot explain so many flags."""
        by_flag = count_flags(flagged, group, n_groups)
        by_flag[: len(self.by_flag)] += self.by_flag
        self._become(by_flag, prior)

    def add_late(self, group: Ints) -> None:
        """Count flags for rows that came without them, or change nothing and raise."""
        n_late = np.bincount(group, minlength=len(self.by_flag))
        if (n_late > self.by_flag[:, 0]).any():
            raise InputError(
                "These are more flags than their group has unflagged rows. Send each row to "
                "partial_fit first, and its flag to add_flags once."
            )
        self._become(self.by_flag + np.outer(n_late, [-1, 1]), self.prior)

    def _become(self, by_flag: Floats, prior: Prior | None) -> None:
        checked = self.prior
        if prior != checked or len(by_flag) != len(self.by_flag):
            checked = _checked(prior, len(by_flag))
        if isinstance(checked, float):
            _refuse_too_many_flags(by_flag.sum(axis=0).tolist(), checked)
        elif checked is not None:
            for counts, share in zip(by_flag.tolist(), checked, strict=True):
                _refuse_too_many_flags(counts, share)
        self.by_flag, self.prior = by_flag, checked


def best_bin_flag_rate(by_flag: Floats) -> float:
    """Estimate the flag rate as the flagged share of the top scores (Garg et al. 2021).

    `by_flag` is flag x bin, highest scores first. The cut with the best lower confidence bound is
    taken. Negatives above it make the rate too low, and so the prior too high.
    """
    n_flagged = by_flag[1].sum()
    overall = (n_flagged + 0.5) / (by_flag.sum() + 1)
    n_rows = by_flag.sum(axis=0).cumsum() + 2
    share = (by_flag[1].cumsum() + 2 * overall) / n_rows
    best = share[np.argmax(share - 2 * np.sqrt(share * (1 - share) / n_rows) - 1 / n_rows)]
    # A learner that takes nearly every row for a positive learns nothing, and so would never find
    # out otherwise. While flags are few, the rate leans to that of a stream with a minority class.
    guess = _GUESSED_LIFT * overall / (1 + (_GUESSED_LIFT - 1) * overall)
    return float(best * max(guess / best, 1) ** (_FEW_FLAGS / (_FEW_FLAGS + n_flagged)))


def relative_flag_rates(by_flag: Floats) -> Floats:
    """Return each group's flag rate over everyone's, from counts by group, flag and logit.

    It compares the flags of the top scores with the positives that those scores promise.
    """
    found = by_flag[:, 1] @ _NEAR_TOP
    promised = by_flag.sum(axis=1) @ _PROMISED
    expected = promised * (found.sum() + 0.1) / (promised.sum() + 0.1)
    return np.asarray((found + _LENT_FLAGS) / (expected + _LENT_FLAGS))


def _checked(prior: Prior | None, n_groups: int) -> float | tuple[float, ...] | None:
    if prior is None:
        return None
    values = np.asarray(prior)
    if values.dtype.kind not in "iuf" or not np.all((values > 0) & (values < 1)):
        raise InputError(
            f"The prior is the share of positive rows: it must lie in (0, 1), but is {prior!r}."
        )
    if values.shape not in {(), (n_groups,)}:
        raise InputError(f"Give one prior, or one for each of {n_groups} groups, not {prior!r}.")
    return tuple(values.tolist()) if values.ndim else float(values)


def _refuse_too_many_flags(by_flag: list[float], prior: float) -> None:
    """Raise only where Chernoff's bound rules chance out: a few rows may exceed any prior."""
    n_unflagged, n_flagged = by_flag
    n_rows = n_unflagged + n_flagged
    if n_flagged <= prior * n_rows:
        return
    surprise = n_flagged * math.log(n_flagged / (prior * n_rows))
    if n_unflagged:
        surprise += n_unflagged * math.log(n_unflagged / ((1 - prior) * n_rows))
    if surprise > _TOO_SURPRISING:
        raise InputError(
            f"The prior {prior:g} is below the flagged share, {n_flagged / n_rows:.4g} of "
            f"{n_rows:.0f} rows, but every flagged row is a positive. Raise the prior, or pass "
            "prior=None to estimate it."
        )
