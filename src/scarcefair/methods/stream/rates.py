"""Confusion counts without labels. A flagged row stands for 1 / c positives, c the flag rate."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from scarcefair.arrays import Bools, Floats, Ints
from scarcefair.metrics import confusion_counts

Prior = float | Sequence[float]
"""P(y = 1), overall or for each group."""


def flag_rates(n_flagged: Floats, n_rows: Floats, prior: Prior) -> Floats:
    """Return c = P(flag | y = 1) for each group. One prior for all means one rate for all."""
    if np.ndim(prior) == 0:
        n_flagged, n_rows = np.full(len(n_rows), n_flagged.sum()), n_rows.sum()
    # Before the first flag any rate gives the same counts, so long as it is not zero.
    n_flagged = np.maximum(n_flagged, 0.5)
    rates: Floats = n_flagged / np.maximum(n_rows * np.asarray(prior), n_flagged)
    return rates


def by_label(by_flag: Floats, flag_rate: Floats) -> Floats:
    """Turn group x flag x anything counts into unbiased group x label x anything counts."""
    positives = by_flag[:, 1] / flag_rate[:, None]
    return np.stack([by_flag.sum(axis=1) - positives, positives], axis=1)


def estimated_counts(
    flagged: Bools, decisions: ArrayLike, group: Ints, n_groups: int, prior: Prior
) -> Floats:
    """Estimate the group x label x prediction counts from flags alone.

    Like `confusion_counts`, with flags for labels. A count of negatives is a difference of two
    noisy numbers, and so on few rows it can fall below zero.

    Examples
    --------
    >>> flagged, group = np.array([1, 0, 0, 0, 0], dtype=bool), np.zeros(5, dtype=int)
    >>> estimated_counts(flagged, np.array([1, 1, 1, 0, 0]), group, 1, prior=0.4)
    array([[[2., 1.],
            [0., 2.]]])
    """
    by_flag = confusion_counts(flagged.astype(np.intp), np.asarray(decisions), group, n_groups)
    totals = by_flag.sum(axis=2)
    return by_label(by_flag, flag_rates(totals[:, 1], totals.sum(axis=1), prior))
