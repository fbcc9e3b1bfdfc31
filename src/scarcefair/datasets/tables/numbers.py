"""Columns of numbers as people write them: `1,234.5`, `1.234,5`, `$12`, `7 %`, `(3)`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from scarcefair.datasets.tables.values import first_cell
from scarcefair.errors import InputError

GAPS = ("", "na", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", "none", "?", ".", "-", "\u2013")
"""Gaps in a column of numbers. Anywhere else they are words."""

_SAMPLE_SIZE = 1000
_OTHER = {".": ",", ",": "."}
_SPACING = "[ '\u00a0\u2009\u202f\u2019]"
_UNIT = f"{_SPACING}?[$€£¥₹%]{_SPACING}?"


def _pattern(decimal: str) -> str:
    thousands = f"(?:[{_OTHER[decimal]}]|{_SPACING})"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{2,3}})*{thousands}\d{{3}})"
    return rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


class _Spellings:
    """A column's distinct strings, and the decimal marks under which they are numbers."""

    def __init__(self, column: pd.Series) -> None:
        self.column = column
        self.codes, distinct = pd.factorize(column, use_na_sentinel=False)
        cells = pd.Series(distinct).str.strip()
        cells = cells[cells.notna() & ~cells.str.lower().isin(GAPS)]
        cells = cells.str.replace(_UNIT, "", regex=True).str.replace("\u2212", "-")
        self.cells = cells.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)
        self.fits = {mark: self.cells.str.fullmatch(_pattern(mark)) for mark in _OTHER}
        self.marks = {mark for mark, fits in self.fits.items() if fits.all()}

    @property
    def are_words(self) -> bool:
        counts = np.bincount(self.codes)[self.cells.index]
        return bool(2 * counts[~(self.fits["."] | self.fits[","])].sum() > counts.sum())

    @property
    def are_ambiguous(self) -> bool:
        return len(self.marks) == 2 and bool(self.cells.str.contains("[.,]").any())

    def parse(self, decimal: str | None, usual: str | None) -> pd.Series:
        """Read with the mark that was given, or the one that fits best, or else the `usual` one."""
        if not (decimal or usual) and self.are_ambiguous:
            example = first_cell(self._rows(self.cells.str.contains("[.,]")))
            raise InputError(
                f"The column {self.column.name!r} holds {example}, which may have thousands or "
                "decimals. Settle it with the option decimal=',' or decimal='.'."
            )
        mark = decimal or max(_OTHER, key=lambda mark: (self.fits[mark].sum(), mark == usual))
        if mark not in self.marks:
            strays = self._rows(~self.fits[mark])
            raise InputError(
                f"The column {self.column.name!r} holds numbers with decimal={mark!r}, but also "
                f"{first_cell(strays)} (such cells: {len(strays):,}). Correct or empty them, or "
                "name the column in the option categorical or drop."
            )
        bare = self.cells.str.replace(f"[{_OTHER[mark]}]|{_SPACING}", "", regex=True)
        numbers = _cast(bare.str.replace(",", "."), pa.float64())
        return numbers.reindex(self.codes).set_axis(self.column.index)

    def _rows(self, is_chosen: pd.Series) -> pd.Series:
        return self.column[np.isin(self.codes, self.cells.index[is_chosen])]


def parse_numbers(
    columns: Mapping[str, pd.Series], decimal: str | None, usual: str | None
) -> dict[str, pd.Series]:
    """Parse the columns that are not mostly words. One that shows its mark settles the others'."""
    parsed, ambiguous, shown = {}, {}, set()
    for name, column in columns.items():
        filled = column[column.str.len() > 0]
        spellings = _Spellings(filled.iloc[:: len(filled) // _SAMPLE_SIZE + 1])
        if spellings.are_words:
            continue
        if (plain := _plain_numbers(filled, spellings.marks, decimal)) is not None:
            parsed[name] = plain.reindex(column.index)
        elif (spellings := _Spellings(column)).are_ambiguous:
            ambiguous[name] = spellings
        elif not spellings.are_words:
            parsed[name] = spellings.parse(decimal, usual)
        shown |= spellings.marks if len(spellings.marks) == 1 else set()
    if shown:
        usual = shown.pop() if len(shown) == 1 else None
    return parsed | {name: spellings.parse(decimal, usual) for name, spellings in ambiguous.items()}


def _plain_numbers(cells: pd.Series, marks: set[str], decimal: str | None) -> pd.Series | None:
    """Convert without patterns, which is many times faster, if the cells need none."""
    try:
        if marks == {"."} and decimal != ",":
            return _cast(cells, pa.float64())
        if marks == {","} and decimal != "." and not cells.str.contains(".", regex=False).any():
            return _cast(cells.str.replace(",", "."), pa.float64())
        return _cast(cells, pa.int64())
    except pa.ArrowInvalid:
        return None


def _cast(cells: pd.Series, kind: pa.DataType) -> pd.Series:
    return pd.Series(pa.array(cells).cast(kind).to_numpy(), cells.index, dtype="float64")
