"""From a `Table` of a layout to its sheet."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scarcefair.results.analysis.arms import StudyRuns
from scarcefair.results.analysis.cells import grouped, noise_floor
from scarcefair.results.analysis.grid import Grid, Place
from scarcefair.results.analysis.ranking import ranking_sheet
from scarcefair.results.analysis.runs import FLOORS
from scarcefair.results.rendering import wording
from scarcefair.results.rendering.sheet import Block, Entry, Sheet
from scarcefair.results.storage.layout import Table
from scarcefair.results.storage.view import Header

_FLOOR = "noise floor"
_MEANINGS = {
    "mean": "Means over seeds, ± half the 95% interval.",
    "difference": "Paired differences from {rivals}, ± half the 95% interval over seeds.",
    "ratio": "Ratios of means to {rivals}, with paired 95% intervals over seeds.",
    "exponent": "Log-log slopes in {x}, over positive values, ± half the 95% interval over seeds.",
}


def table_sheets(table: Table, runs: StudyRuns, header: Header) -> list[Sheet]:
    """Return the table, followed by its ranking if it has one, or nothing if it would be empty."""
    grid = Grid(table, *runs.select(table))
    if grid.is_empty:
        return []
    origin = wording.origin(header, grid.arrangement.arms, [runs.study.name])
    sheet = _sheet(grid, f"{runs.study.name}-{table.name}", origin)
    if table.ranking and (ranking := ranking_sheet(sheet, grid.contests, grid.competing)):
        return [sheet, ranking]
    return [sheet]


def _sheet(grid: Grid, name: str, origin: str) -> Sheet:
    table, order = grid.table, grid.arrangement.order
    entries = {key: _entry(grid, *key) for key in grid.estimates} | dict(_floors(grid))
    by_panel, by_row = len(grid.panels), len(grid.panels) + len(grid.rows)
    filled = {(place[by_row:], metric) for place, metric in entries}
    columns = [
        (column, metric)
        for column in sorted({column for column, _ in filled}, key=order(table.columns))
        for metric in dict.fromkeys([*table.metrics, *FLOORS.values()])
        if (column, metric) in filled
    ]

    def lines(rows: list[Place]) -> Iterator[list[Entry]]:
        for above, row in zip([None, *rows], rows, strict=False):
            # An outer label is written once, not on each of its rows.
            labels = [
                Entry("" if above and above[:end] == row[:end] else wording.plain(row[end - 1]))
                for end in range(by_panel + 1, by_row + 1)
            ]
            blank = Entry("") if _FLOOR in row else None
            yield _line(labels, [entries.get((row + c, m), blank) for c, m in columns], grid)

    rows = sorted({place[:by_row] for place, _ in entries}, key=order(grid.keys[:by_row]))
    blocks = [
        Block(wording.describe(grid.panels, panel), list(lines(members)))
        for panel, members in grouped(rows, lambda row: row[:by_panel]).items()
    ]
    headings = [("", wording.heading(column)) for column in grid.rows]
    headings += [(wording.describe(table.columns, key), wording.heading(m)) for key, m in columns]
    notes = [table.note, _meaning(grid), *wording.legend(e.marks for e in entries.values())]
    notes = [*filter(None, notes), *wording.small_print(grid.arrangement)]
    return Sheet(name, table.title, origin, headings, len(grid.rows), blocks, notes, grid.data())


def _line(labels: list[Entry], figures: Sequence[Entry | None], grid: Grid) -> list[Entry]:
    """Return a row. A mark that all its figures bear moves to the method, if that ends its name."""
    shared = [
        mark
        for mark in (wording.ORACLE, wording.BLIND, wording.CONSTANT)
        if grid.rows[-1:] == ["method"] and all(mark in entry.marks for entry in figures if entry)
    ]
    if shared:
        labels[-1] = replace(labels[-1], marks="".join(shared))
    unmarked = str.maketrans("", "", "".join(shared))
    empty = Entry(wording.EMPTY)
    return [
        *labels,
        *(replace(e, marks=e.marks.translate(unmarked)) if e else empty for e in figures),
    ]


def _entry(grid: Grid, place: Place, metric: str) -> Entry:
    cell, estimate, show = grid.cells[place], grid.estimates[place, metric], grid.table.show
    lost = f"{wording.LOST}({estimate.seeds})" if estimate.seeds < cell.seeds else ""
    return Entry(
        text=wording.number(estimate.value, signed=show == "difference"),
        spread=wording.interval(estimate) if show == "ratio" else wording.half_width(estimate),
        marks=wording.marks(cell, grid.arrangement) + lost,
        bold=(place, metric) in grid.best,
    )


def _floors(grid: Grid) -> Iterator[tuple[tuple[Place, str], Entry]]:
    """Put the noise floor where one more method would stand, or else in a column of its own."""
    table = grid.table
    as_method = bool({"method", "method_name"} & {*grid.rows, *table.columns})

    def floor_place(place: Place) -> Place:
        return tuple(
            (None if "." in column else _FLOOR) if column.startswith("method") else value
            for column, value in zip(grid.keys, place, strict=True)
        )

    gaps = FLOORS.keys() & table.metrics if table.show == "mean" else set()
    for place, members in grouped(grid.cells, floor_place if as_method else tuple).items():
        for gap in gaps:
            if floor := noise_floor([grid.cells[member] for member in members], gap):
                yield (place, gap if as_method else FLOORS[gap]), Entry(wording.number(floor))


def _meaning(grid: Grid) -> str:
    table = grid.table
    rivals = " and ".join(map(wording.describe_all, table.against))
    rivals = f"the best of {rivals}" if len(table.against) > 1 else rivals
    bold = (
        " Bold: a paired t-test (5%, Holm) cannot tell it from the best "
        f"{' and '.join(table.compete)}, oracles and constant predictors aside."
    )
    meaning = _MEANINGS[table.show].format(rivals=rivals, x=table.x)
    if all(estimate.seeds < 2 for estimate in grid.estimates.values()):
        return f"{meaning.rpartition(', ')[0]}. One seed gives no interval."
    return meaning + (bold if grid.best else "")
