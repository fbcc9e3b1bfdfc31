"""Choosing among candidate settings, given each one's validation figures."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Selection = Literal["best", "two_step"]


def select(quality: ArrayLike, gap: ArrayLike, rule: Selection, kept_share: float = 0.9) -> int:
    """Return the index of the chosen candidate.

    `best` takes the highest quality (accuracy or F1). `two_step` (Donini et al. 2018) keeps the
    candidates within `kept_share` of it, then takes the lowest gap. An undefined gap never counts
    as fair, and ties go to the higher quality.

    Examples
    --------
    >>> select([0.80, 0.78, 0.79, 0.60], [0.20, 0.05, float("nan"), 0.0], "two_step")
    1
    """
    quality = np.nan_to_num(np.asarray(quality, dtype=float), nan=0.0)
    if rule == "best":
        return int(quality.argmax())
    kept = quality >= min(kept_share * quality.max(), quality.max())
    gap = np.where(kept & ~np.isnan(gap), gap, np.inf)
    return int(np.lexsort((-quality, gap))[0])
