"""Which rows of a corpus are kept, and which are spent on fitting its features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scarcefair.arrays import Bools, Ints
from scarcefair.errors import InputError

BACKGROUND_SHARE = 0.1
MOST_BACKGROUND_ROWS = 20_000


@dataclass(frozen=True)
class ChosenRows:
    kept: Ints
    background: Ints
    """In random order, and never among the kept rows."""
    card: dict[str, str]


def choose_rows(
    group: Ints, official_test: Bools | None, rows: int | None, *, spare_background: bool
) -> ChosenRows:
    """Choose rows by a fixed shuffle and by group. Labels play no part."""
    if rows is not None and (type(rows) is not int or rows <= group.max()):
        raise InputError(f"rows must be a whole number, at least one for each group, not {rows!r}.")
    # NumPy freezes the stream of the old generator, so every installation draws the same rows.
    order = np.random.RandomState(0).permutation(len(group))
    background, card = order[:0], {}
    # A subsample always spares it, so that all kinds of features are compared on the same rows.
    if spare_background or rows is not None:
        eligible = order if official_test is None else order[~official_test[order]]
        background = eligible[: min(int(BACKGROUND_SHARE * len(order)), MOST_BACKGROUND_ROWS)]
        order = order[~np.isin(order, background)]
        card["Background"] = (
            f"A fixed random {len(background):,} rows are dropped. Whatever is fitted on text is "
            "fitted on them alone, without their labels, so it sees no row of any test set."
        )
    if rows is not None and rows < len(order):
        card["Subsample"] = (
            f"A fixed {rows:,} of {len(order):,} rows, drawn without regard to the label and in "
            "equal numbers from each group as far as its rows go. Small groups are therefore "
            "over-represented, and overall scores are not those of the whole corpus."
        )
        place_in_group = pd.Series(order).groupby(group[order]).cumcount().to_numpy()
        order = order[np.argsort(place_in_group, kind="stable")[:rows]]
    return ChosenRows(np.sort(order), background, card)
