"""The labeled rows of each group and class, which the baselines cannot do without."""

from collections.abc import Iterable

import numpy as np

from scarcefair.arrays import Floats, Ints
from scarcefair.errors import UnusableDataError

CLASSES_NEEDED = {"deo": [1], "eod": [0, 1], "dp": []}
"""The labels that each group must hold for a gap to be defined."""


def require_cells(label: Ints, group: Ints, n_groups: int, classes: Iterable[int] = (0, 1)) -> None:
    """Raise `UnusableDataError` unless each group has a row, and a row of each of `classes`."""
    counts = np.bincount(2 * group.astype(np.intp) + label, minlength=2 * n_groups).reshape(-1, 2)
    needed = {"row": counts.sum(axis=1)} | {
        ("negative label", "positive label")[c]: counts[:, c] for c in classes
    }
    for what, found in needed.items():
        if not found.all():
            raise UnusableDataError(f"Group {found.argmin()} has no {what} to fit on.")


def positive_means(label: Ints, group: Ints, n_groups: int) -> Floats:
    """Return the matrix whose row g averages a value over the positive rows of group g."""
    require_cells(label, group, n_groups, classes=[1])
    member = (group == np.arange(n_groups)[:, None]) & (label == 1)
    means: Floats = member / member.sum(axis=1, keepdims=True)
    return means
