"""Which of a table's columns are features, and of what type."""

import re
from collections.abc import Collection

import pandas as pd

from scarcefair.datasets.tables.formats import UNNAMED
from scarcefair.datasets.tables.numbers import parse_numbers
from scarcefair.datasets.tables.values import as_categories

FEWEST_ROWS_TO_TELL = 20
"""In fewer rows, any column may happen to look like an identifier."""

_IDENTIFIER_NAME = re.compile(
    rf"(?i:(^|[\W_])(id|uuid|key|no|nr)\.?$|^id[\W_]|^index$|^{UNNAMED}|^__index)|[a-z](ID|Id)$"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"\s*(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{{4}})"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T,].*)?"
)


def typed_features(
    table: pd.DataFrame, categorical: Collection[str], decimal: str | None, usual: str | None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return float and category columns, and the reason why each other column is left out."""
    guessed = [name for name in table.columns if name not in categorical]
    left_out = {name: why for name in guessed if (why := _plainly_no_feature(name, table[name]))}
    guessed = [name for name in guessed if name not in left_out and table[name].dtype != "category"]
    numbers = {n: table[n].astype("float64") for n in guessed if table[n].dtype.kind in "iuf"}
    strings = {n: table[n].astype("str") for n in guessed if n not in numbers}
    numbers |= parse_numbers(strings, decimal, usual)
    kept = {}
    for name in (name for name in table.columns if name not in left_out):
        if name in guessed and _names_each_row(numbers.get(name, table[name])):
            left_out[name] = "an identifier" if name in numbers else "an identifier or free text"
            continue
        column = numbers[name] if name in numbers else as_categories(table[name])
        if column.isna().all():
            left_out[name] = "empty"
        else:
            kept[name] = column
    return pd.DataFrame(kept, index=table.index, copy=False), left_out


def _plainly_no_feature(name: str, column: pd.Series) -> str | None:
    if _IDENTIFIER_NAME.search(name) and column.nunique() > 0.5 * len(column):
        return "an identifier"
    cells = column.iloc[:: len(column) // 1000 + 1].dropna().astype("str")
    return "dates" if cells[cells != ""].str.fullmatch(_DATE, case=False).mean() > 0.5 else None


def _names_each_row(column: pd.Series) -> bool:
    """Say whether nearly all words differ, or the numbers count the rows."""
    if column.dtype != "float64":
        words = column[column != ""].dropna()
        return len(words) >= FEWEST_ROWS_TO_TELL and words.nunique() > 0.9 * len(words)
    if len(column) < FEWEST_ROWS_TO_TELL or column.max() - column.min() != len(column) - 1:
        return False
    return bool((column % 1 == 0).all() and column.is_unique)
