"""What the command line prints when a run ends."""

from collections.abc import Sequence
from itertools import groupby

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from scarcefair.results.analysis.claims import NOT_RUN, findings_of
from scarcefair.results.analysis.studies import studies_of
from scarcefair.results.rendering import notes
from scarcefair.results.rendering.sheet import Entry, Sheet
from scarcefair.results.rendering.tables import table_sheets
from scarcefair.results.rendering.verdicts import overview_sheet
from scarcefair.results.storage.view import View

_COLOURS = {"reproduced": "green", "not reproduced": "red"}


def headlines(view: View) -> list[RenderableType]:
    """Return the headline tables and the verdicts. With no headline, each study's first table."""
    studies = studies_of(view)
    tables = [(table, study) for study in studies for table in study.tables() if table.headline]
    tables = tables or [(study.tables()[0], study) for study in studies]
    sheets = [sheet for table, study in tables for sheet in table_sheets(table, study, {})[:1]]
    if findings := [finding for finding in findings_of(studies) if finding.verdict != NOT_RUN]:
        names = [study.study.name for study in studies]
        origin = notes.origin(studies[0].header, [study.runs for study in studies], names)
        sheets.append(overview_sheet(findings, origin))
    return [_Fitted(sheet) for sheet in sheets]


class _Fitted:
    """A sheet that continues in another table, and cuts no number, if the terminal is narrow."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        sheet = self.sheet
        yield Text(f"\n{sheet.title}", style="bold")
        yield Text(sheet.origin, style="dim")
        labels = list(range(sheet.n_labels))
        figures = range(sheet.n_labels, len(sheet.headings))
        columns = labels
        for _, under_one in groupby(figures, lambda index: sheet.headings[index][0] or index):
            span = list(under_one)
            width = sum(self._width(index) + 2 for index in [*columns, *span])
            if width > options.max_width and columns != labels:
                yield self._table(columns)
                yield ""
                columns = labels
            columns = [*columns, *span]
        yield self._table(columns)
        yield Text(" ".join(sheet.notes), style="dim")

    def _width(self, index: int) -> int:
        cells = (str(row[index]) for block in self.sheet.blocks for row in block.rows)
        return max(map(len, [*cells, *self.sheet.headings[index]]))

    def _table(self, columns: Sequence[int]) -> Table:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
        for index in columns:
            above, own = self.sheet.headings[index]
            is_new = above != self.sheet.headings[index - 1][0] or index == 0
            table.add_column(Text(f"{above}\n{own}" if above and is_new else own), overflow="fold")
        for block in self.sheet.blocks:
            if block.heading:
                table.add_row(Text(block.heading, style="italic underline"))
            for row in block.rows:
                table.add_row(*(_text(row[index]) for index in columns))
        return table


def _text(entry: Entry) -> Text:
    return Text(str(entry), style="bold" if entry.bold else _COLOURS.get(entry.text, ""))
