"""The flag rate c = P(flag | y = 1) of a stream, from a prior that is given or estimated."""

import math

import numpy as np

from scarcefair.arrays import Bools, Floats, Ints
from scarcefair.errors import InputError
from scarcefair.methods.stream.rates import Prior, count_flags, flag_rates

_TOO_SURPRISING = math.log(1e7)


class FlagCounts:
    """How many rows of each group came, and how many of them were flagged."""

    def __init__(self, n_groups: int, prior: Prior | None) -> None:
        self.by_flag: Floats = np.zeros((n_groups, 2))
        self.prior = _checked(prior, n_groups)

    def add(self, flagged: Bools, group: Ints, n_groups: int, prior: Prior | None) -> None:
        """Count a round, or change nothing and raise if the prior cannot explain so many flags."""
        by_flag, checked = count_flags(flagged, group, n_groups), self.prior
        by_flag[: len(self.by_flag)] += self.by_flag
        if prior != checked or n_groups != len(self.by_flag):
            checked = _checked(prior, n_groups)
        if isinstance(checked, float):
            _refuse_too_many_flags(by_flag.sum(axis=0).tolist(), checked)
        elif checked is not None:
            for counts, share in zip(by_flag.tolist(), checked, strict=True):
                _refuse_too_many_flags(counts, share)
        self.by_flag, self.prior = by_flag, checked

    def flag_rates(self, histogram: Floats) -> Floats:
        """Return each group's flag rate, from the prior or else from the histogram's counts."""
        if self.prior is None:
            return np.full(len(self.by_flag), best_bin_flag_rate(histogram.sum(axis=0)))
        return flag_rates(self.by_flag, self.prior)

    def positive_share(self, flag_rate: Floats) -> float:
        return min(1.0, float((self.by_flag[:, 1] / flag_rate).sum() / max(self.by_flag.sum(), 1)))


def best_bin_flag_rate(by_flag: Floats) -> float:
    """Estimate the flag rate as the flagged share of the top scores (Garg et al. 2021).

    `by_flag` is flag x bin, highest scores first. The cut with the best lower confidence bound is
    taken. Negatives above it make the rate too low, and so the prior too high.
    """
    n_rows = by_flag.sum(axis=0).cumsum() + 2
    share = (by_flag[1].cumsum() + 1) / n_rows
    return float(share[np.argmax(share - 1.5 / np.sqrt(n_rows))])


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
