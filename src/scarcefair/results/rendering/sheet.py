"""A finished table, before it is written in any format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import pandas as pd


@dataclass(frozen=True)
class Entry:
    """The plain text of one cell."""

    text: str
    spread: str = ""
    marks: str = ""
    bold: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.spread}".strip() + self.marks


@dataclass(frozen=True)
class Block:
    heading: str
    rows: Sequence[Sequence[Entry]]


@dataclass(frozen=True)
class Sheet:
    name: str
    title: str
    origin: str
    """The preset, the seeds and the data."""
    headings: Sequence[tuple[str, str]]
    """For each column, the heading that it shares with its neighbours, if any, and its own."""
    n_labels: int
    """The number of columns, at the left, that name the row."""
    blocks: Sequence[Block]
    notes: Sequence[str] = ()
    small_print: Sequence[str] = ()
    """The settings and the lost runs, which a paper leaves out along with the origin."""
    data: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    """The same figures as numbers, a row for each estimate."""

    @property
    def spans(self) -> list[tuple[str, int]]:
        """The shared headings and their widths, or nothing if there are none."""
        shared = [above for above, _ in self.headings]
        return [(text, len(list(run))) for text, run in groupby(shared)] if any(shared) else []
