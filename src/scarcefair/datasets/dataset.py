"""A loaded dataset, as the benchmarks use it."""

from dataclasses import dataclass

import pandas as pd

from scarcefair.arrays import Bools, Ints, Matrix

UNLABELED = -1


@dataclass(frozen=True)
class Dataset:
    features: pd.DataFrame | Matrix
    """A table of float and category columns, gaps allowed, or text already made numeric.

    The group is never among them.
    """
    label: Ints
    """1, 0, or `UNLABELED`."""
    group: Ints
    """Indexes into `group_names`."""
    group_names: tuple[str, ...]
    digest: str
    """A hash of everything above and of `official_test`, and of no path."""
    card: dict[str, str]
    """What a reader should know, as plain text under headings: source, licence, filters..."""
    official_test: Bools | None = None
    """The publisher's own test rows, where there are any."""

    @property
    def n_groups(self) -> int:
        return len(self.group_names)

    @property
    def is_text(self) -> bool:
        return not isinstance(self.features, pd.DataFrame)
