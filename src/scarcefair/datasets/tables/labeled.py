"""A user's table once its label and groups are known, and the ways to use its other columns."""

from dataclasses import dataclass

import pandas as pd

from scarcefair.datasets.assemble import listing
from scarcefair.datasets.contract import RawData
from scarcefair.datasets.tables.cells import Cells
from scarcefair.datasets.tables.column_types import typed_columns
from scarcefair.datasets.tables.numbers import parse_numbers
from scarcefair.datasets.tables.source import TableSource
from scarcefair.datasets.tables.values import as_categories, first_cell, fold
from scarcefair.errors import InputError


@dataclass(frozen=True)
class LabeledTable:
    """The rows that hold data. Every part is indexed by the rows' numbers in the file."""

    source: TableSource
    cells: Cells
    label: pd.Series
    """1.0, 0.0, or NaN for an unlabeled row."""
    groups: pd.DataFrame
    """A categorical column for each of the source's group columns."""
    card: dict[str, str]

    def numbers(self, name: str) -> pd.Series:
        """Return a column that must have a number in every row, such as a score."""
        column = self.cells.column(name)
        if column.dtype.kind not in "iuf":
            marks = self.source.decimal, self.cells.has_decimal_points
            if not (parsed := parse_numbers({name: column.astype("str")}, *marks)):
                example = first_cell(column.dropna())
                raise InputError(f"The column {name!r} must hold numbers, not {example}.")
            column = parsed[name]
        return _without_gaps(column.astype("float64"))

    def decisions(self, name: str) -> pd.Series:
        """Return whether each row was given the positive label."""
        words = _without_gaps(as_categories(self.cells.column(name)))
        folded = words.cat.rename_categories(fold)
        labels = self.cells.column(self.source.label)[self.label.notna()].unique()
        usual = [([yes, no], [yes]) for yes, no in [("1", "0"), ("true", "false"), ("yes", "no")]]
        for values, positive in [(labels, self.source.positive), *usual]:
            if set(folded.cat.categories) <= set(map(fold, values)):
                return folded.isin([fold(value) for value in positive])
        raise InputError(
            f"The column {name!r} holds {listing(words.cat.categories, 5)}. Decisions must be the "
            "label's values, 1 and 0, true and false, or yes and no."
        )

    def raw_data(self) -> RawData:
        """Make features of the other columns."""
        source, cells = self.source, self.cells
        dropped = [cells.find(name) for name in source.drop]
        others = cells.table.drop(columns=[*map(cells.find, source.named_columns), *dropped])
        features: pd.DataFrame | pd.Series
        if source.text:
            features = cells.column(source.text)
            reasons = dict.fromkeys(others.columns, "not the text")
        else:
            features, reasons = typed_columns(others, cells, source)
        reasons |= dict.fromkeys(dropped, "dropped")
        left_out = self.card.get("Left out", "").splitlines()
        for reason in dict.fromkeys(reasons.values()):
            left_out.append(f"{listing(n for n in reasons if reasons[n] == reason)}: {reason}")
        card = {**self.card, "Left out": "\n".join(left_out)} if left_out else self.card
        return RawData(features, self.label, self.groups, card)


def _without_gaps(column: pd.Series) -> pd.Series:
    if len(gaps := column.index[column.isna()]):
        place = f"row {gaps[0]:,} (such rows: {len(gaps):,})"
        raise InputError(f"The column {column.name!r} has no value in {place}.")
    return column
