"""Columns of numbers as people write them: `1,234.5`, `1.234,5`, `$12`, `7 %`, `(3)`."""

from collections.abc import Mapping

import pandas as pd

from scarcefair.datasets.tables.values import first_cell
from scarcefair.errors import InputError

GAPS = ("", "na", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", "none", "?", ".", "-", "\u2013")
"""Gaps in a column of numbers. Anywhere else they are words."""

_OTHER = {".": ",", ",": "."}
_SPACING = "[ '\u00a0\u2009\u202f\u2019]"
_UNIT = f"{_SPACING}?[$€£¥₹%]{_SPACING}?"


def _pattern(decimal: str) -> str:
    thousands = f"(?:[{_OTHER[decimal]}]|{_SPACING})"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{2,3}})*{thousands}\d{{3}})"
    return rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


class NumberColumn:
    """A column of strings, and the decimal marks under which its cells are numbers."""

    def __init__(self, column: pd.Series) -> None:
        self.column = column
        cells = column.str.strip()
        cells = cells[cells.notna() & ~cells.str.lower().isin(GAPS)]
        self.is_plain = bool(cells.str.fullmatch(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?").all())
        if not self.is_plain:
            cells = cells.str.replace(_UNIT, "", regex=True).str.replace("\u2212", "-")
            cells = cells.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)
        self.cells = cells
        self.fits = {mark: cells.str.fullmatch(_pattern(mark)) for mark in _OTHER}
        self.marks = {mark for mark, fits in self.fits.items() if fits.all()}

    @property
    def is_mostly_numbers(self) -> bool:
        return bool((self.fits["."] | self.fits[","]).mean() > 0.5)

    def parse(self, decimal: str | None, usual: str | None) -> pd.Series:
        """Read with the mark that was given, or the only one that fits, or else the `usual` one."""
        fitting = [decimal] if decimal else sorted(self.marks or _OTHER)
        if len(fitting) == 2 and self.marks and usual is None:
            marked = self.cells[self.cells.str.contains("[.,]")]
            if len(marked):
                raise InputError(
                    f"The column {self.column.name!r} holds {first_cell(marked)}, which may have "
                    "thousands or decimals. Settle it with the option decimal=',' or decimal='.'."
                )
        mark = max(fitting, key=lambda mark: (self.fits[mark].sum(), mark == usual))
        if len(strays := self.cells[~self.fits[mark]]):
            raise InputError(
                f"The column {self.column.name!r} holds numbers, but also "
                f"{first_cell(self.column[strays.index])} (such cells: {len(strays):,}). "
                "Correct or empty them, or name the column in the option categorical or drop."
            )
        cells = self.cells
        if not (self.is_plain and mark == "."):
            cells = cells.str.replace(f"[{_OTHER[mark]}]|{_SPACING}", "", regex=True)
            cells = cells.str.replace(",", ".")
        return cells.astype("float64[pyarrow]").astype("float64").reindex(self.column.index)


def parse_numbers(
    columns: Mapping[str, pd.Series], decimal: str | None, usual: str | None
) -> dict[str, pd.Series]:
    """Parse the columns that are mostly numbers. One that shows its mark settles the others'."""
    parsed, undecided, shown = {}, {}, set()
    for name, column in columns.items():
        numbers = NumberColumn(column)
        if not numbers.is_mostly_numbers:
            continue
        if len(numbers.marks) == 2 and numbers.cells.str.contains("[.,]").any():
            undecided[name] = numbers
        else:
            parsed[name] = numbers.parse(decimal, usual)
            shown |= numbers.marks if len(numbers.marks) == 1 else set()
    if shown:
        usual = shown.pop() if len(shown) == 1 else None
    return parsed | {name: numbers.parse(decimal, usual) for name, numbers in undecided.items()}
