"""From a table's cells to its label and groups, with an account of every decision."""

from dataclasses import replace

import numpy as np
import pandas as pd

from scarcefair.datasets.assemble import listing
from scarcefair.datasets.limits import GROUPS
from scarcefair.datasets.tables.cells import Cells
from scarcefair.datasets.tables.labeled import LabeledTable
from scarcefair.datasets.tables.source import TableSource
from scarcefair.datasets.tables.values import as_categories, first_cell, fold
from scarcefair.errors import InputError, unknown_name


def interpret(cells: Cells, source: TableSource, *, has_labels: bool = True) -> LabeledTable:
    """Find the rows of data, with their groups and labels. Without labels, each label is NaN."""
    table = cells.table
    if len(set(map(cells.find, source.named_columns))) < len(source.named_columns):
        raise InputError("The label, the group and the text must be different columns.")
    rename = {cells.find(name): values for name, values in source.rename.items()}
    groups = pd.DataFrame(
        {n: _groups(cells.column(n), rename.get(n, {})) for n in map(cells.find, source.group)}
    )
    unknown = pd.Series(np.nan, table.index)
    words = as_categories(cells.column(source.label)) if has_labels else unknown
    kept = _rows_of_data(table, groups, words, source)
    if not kept.all():
        table, groups, words = table[kept], groups[kept], words[kept]
    label, card = words, {"Read as": cells.how}
    if has_labels:
        label, card["Positive label"] = _label(words, source)
    card["Groups"] = listing(groups)
    if not kept.all():
        card["Left out"] = f"Rows without a group: {(~kept).sum():,}"
    return LabeledTable(source, replace(cells, table=table), label, groups, card)


def _groups(column: pd.Series, rename: dict[str, str]) -> pd.Series:
    if not rename and column.nunique() > 20 * GROUPS.most:  # far past what spellings could merge
        GROUPS.check(column.nunique())
    groups = as_categories(column)
    if not rename:
        return groups
    names = dict(zip(map(fold, groups.cat.categories), groups.cat.categories, strict=True))
    for old, new in rename.items():
        if fold(old) not in names:
            raise unknown_name(f"value of {column.name}", old, groups.cat.categories)
        names[fold(old)] = new
    return as_categories(groups.map(dict(zip(groups.cat.categories, names.values(), strict=True))))


def _rows_of_data(
    table: pd.DataFrame, groups: pd.DataFrame, label: pd.Series, source: TableSource
) -> pd.Series:
    """Tell data from empty rows, notes and totals."""
    has_group = groups.notna().all(axis="columns")
    # A note fills only the first cell, which may be the group's or the label's.
    doubtful = table[~has_group | label.isna()]
    is_note = doubtful.iloc[:, 1:].isna().all(axis="columns").reindex(table.index, fill_value=False)
    has_group &= ~is_note
    is_total = groups.iloc[:, 0].isin(["Total", "TOTAL", "Totals", "Grand Total", "Sum"])
    has_group &= ~(is_total & label.isna())
    lacking = label[~has_group & ~is_note & label.notna()]
    if len(lacking) and source.without_group == "refuse":
        raise InputError(
            f"The group ({listing(groups)}) is empty in {len(lacking):,} labeled rows, first "
            f"beside {first_cell(lacking)}. Fill it in, or use the option without_group=drop."
        )
    if not has_group.any():
        raise InputError("The table has no row with a group.")
    return has_group


def _label(words: pd.Series, source: TableSource) -> tuple[pd.Series, str]:
    counts = words.value_counts().loc[lambda count: count > 0]
    values = {fold(value): value for value in counts.index}
    for value in (*source.positive, *source.negative):
        if fold(value) not in values:
            raise unknown_name(f"value of {words.name}", value, values.values())
    positive, negative, unlabeled = (
        [values[key] for key in dict.fromkeys(map(fold, given)) if key in values]
        for given in (source.positive, source.negative, source.unlabeled)
    )
    if twice := set(positive) & {*negative, *unlabeled} | set(negative) & set(unlabeled):
        raise InputError(f"A label can have one meaning only: {listing(twice)}.")
    rest = [value for value in values.values() if value not in positive + negative + unlabeled]
    if len(rest) > (0 if negative else 1):
        raise InputError(
            f"The label {words.name!r} has {len(values):,} values: "
            f"{listing(f'{value!r} ({count:,})' for value, count in counts.items())}. See "
            f"{first_cell(words[words == rest[-1]])}. Correct them, or list each under one of the "
            "options positive, negative and unlabeled."
        )
    negative += rest
    label = np.select([words.isin(positive), words.isin(negative)], [1.0, 0.0], np.nan)
    meaning = f"{words.name} is {listing(positive)}. Negative: {listing(negative)}."
    return pd.Series(label, index=words.index), meaning
