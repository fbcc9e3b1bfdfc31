"""The labeled rows of each group and class, which the baselines cannot do without."""

import numpy as np

from scarcefair.arrays import Floats, Ints
from scarcefair.errors import UnusableDataError
from scarcefair.metrics.criteria import LABELS_OF, ROWS_OF, rates_of


def require_cells(
    label: Ints, group: Ints, n_groups: int, criterion: str = "equalized_odds"
) -> None:
    """Raise `UnusableDataError` unless each group has the rows that the criterion's rates need."""
    counts = np.bincount(2 * group.astype(np.intp) + label, minlength=2 * n_groups).reshape(-1, 2)
    for rate in rates_of(criterion):
        found = counts[:, LABELS_OF[rate]].sum(axis=1)
        if not found.all():
            raise UnusableDataError(
                f"Group {found.argmin()} has no labeled {ROWS_OF[rate]} to fit on."
            )


def positive_means(label: Ints, group: Ints, n_groups: int) -> Floats:
    """Return the matrix whose row g averages a value over the positive rows of group g."""
    require_cells(label, group, n_groups, "equal_opportunity")
    member = (group == np.arange(n_groups)[:, None]) & (label == 1)
    means: Floats = member / member.sum(axis=1, keepdims=True)
    return means
