"""From a table's cells to its label, groups and features, with an account of every decision."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from scarcefair.datasets.assemble import listing
from scarcefair.datasets.contract import RawData
from scarcefair.datasets.limits import GROUPS
from scarcefair.datasets.tables.features import typed_features
from scarcefair.datasets.tables.formats import Cells
from scarcefair.datasets.tables.source import TableSource
from scarcefair.datasets.tables.values import as_categories, first_cell, fold
from scarcefair.errors import InputError, unknown_name


def interpret(cells: Cells, source: TableSource) -> RawData:
    table = cells.table
    label_name, *_ = named = _find_columns(source.named_columns, cells)
    if len(set(named)) < len(named):
        raise InputError("The label, the group and the text must be different columns.")
    dropped = _find_columns(source.drop, cells)
    rename = dict(zip(_find_columns(source.rename, cells), source.rename.values(), strict=True))
    groups = pd.DataFrame(
        {n: _groups(table[n], rename.get(n, {})) for n in _find_columns(source.group, cells)}
    )
    words = as_categories(table[label_name])
    kept = _rows_with_a_group(groups, words, source)
    if not kept.all():
        table, groups, words = table[kept], groups[kept], words[kept]
    label, meaning = _label(words, source)
    card = {"Read as": cells.how, "Positive label": meaning, "Groups": listing(groups)}
    left_out = [f"Rows without a group: {(~kept).sum():,}"] if not kept.all() else []
    others = table.drop(columns=[*named, *dropped])
    features: pd.DataFrame | pd.Series
    if source.text:
        features, reasons = table[named[-1]], dict.fromkeys(others.columns, "not the text")
    else:
        categorical = _find_columns(source.categorical, cells)
        features, reasons = typed_features(others, categorical, source.decimal, cells.usual_decimal)
    reasons |= dict.fromkeys(dropped, "dropped")
    for reason in dict.fromkeys(reasons.values()):
        left_out.append(f"{listing(name for name in reasons if reasons[name] == reason)}: {reason}")
    if left_out:
        card["Left out"] = "\n".join(left_out)
    return RawData(features, label, groups, card)


def _find_columns(names: Iterable[str], cells: Cells) -> list[str]:
    known = {fold(name): name for name in cells.table.columns}
    for name in names:
        if fold(name) not in known:
            raise InputError(
                f"{unknown_name('column', name, known.values())}\nRead as: {cells.how} If that is "
                "wrong, see the options delimiter, encoding, sheet and, for no header, columns."
            )
    return [known[fold(name)] for name in names]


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


def _rows_with_a_group(groups: pd.DataFrame, label: pd.Series, source: TableSource) -> pd.Series:
    """Rows with neither a label nor a group are blank, or notes and totals."""
    has_group = groups.notna().all(axis="columns")
    lacking = label[~has_group & label.notna()]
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
