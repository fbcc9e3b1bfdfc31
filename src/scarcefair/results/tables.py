"""From a `Table` of a layout to its estimates, its winners and its sheet."""

from collections.abc import Iterator, Sequence
from typing import Any

from scarcefair.results import wording
from scarcefair.results.arms import Arm, StudyRuns
from scarcefair.results.cells import Arrangement, Cell, grouped, noise_floor
from scarcefair.results.layout import Table
from scarcefair.results.ranking import Contestant, ranking_sheet, winners
from scarcefair.results.rivals import Rival, best_rival
from scarcefair.results.runs import FLOORS, METRICS
from scarcefair.results.sheet import Block, Entry, Sheet
from scarcefair.results.statistics import Estimate, mean_of, ratio_of
from scarcefair.results.view import Header

Place = tuple[Any, ...]

_FLOOR = "noise floor"
_MEANINGS = {
    "mean": "Means over seeds, with half the width of the 95% interval.",
    "difference": "Paired differences from {rivals}, with 95% intervals over seeds.",
    "ratio": "Ratios of means to {rivals}, with paired 95% intervals over seeds.",
    "exponent": "Log-log slopes in {x} over positive values, with 95% intervals over seeds.",
}


def table_sheets(table: Table, runs: StudyRuns, header: Header) -> list[Sheet]:
    """Return the table, followed by its ranking if it has one, or nothing if it would be empty."""
    arms, everything = runs.select(table)
    grid = _Grid(table, arms, [Rival(everything, changes) for changes in table.against])
    if not any(e.seeds or grid.cells[place].problems for (place, _), e in grid.estimates.items()):
        return []
    name = f"{runs.study.name}-{table.name}"
    sheet = grid.sheet(name, wording.origin(header, arms, [runs.study.name]))
    if table.ranking and (ranking := ranking_sheet(sheet, grid.contests, grid.competing)):
        return [sheet, ranking]
    return [sheet]


class _Grid:
    def __init__(self, table: Table, arms: list[Arm], rivals: list[Rival]) -> None:
        self.table = table
        self.rivals = rivals
        placed = [*table.panels, *table.rows, *table.columns]
        self.arrangement = Arrangement(arms, [*placed, *filter(None, [table.x])], table.pool)
        unplaced = self.arrangement.unplaced
        self.panels = [*table.panels, *(c for c in unplaced if c not in ("method", "group"))]
        self.rows = [*table.rows, *(c for c in unplaced if c in ("method", "group"))]
        self.keys = [*self.panels, *self.rows, *table.columns]
        self.cells = self.arrangement.split(arms, self.keys)
        self.estimates = {
            (place, metric): estimate
            for place, cell in self.cells.items()
            for metric in table.metrics
            if (estimate := self._estimate(cell, metric))
        }
        self.competing = [c for c in self.keys if {c, c.partition(".")[0]} & set(table.compete)]
        self.contests = list(self._contests()) if table.show == "mean" else []
        self.best = {(c.place, c.metric) for contest in self.contests for c in winners(contest)}

    def sheet(self, name: str, origin: str) -> Sheet:
        entries = {key: self._entry(*key) for key in self.estimates} | dict(self._floors())
        by_panel = len(self.panels)
        by_row = by_panel + len(self.rows)
        filled = {(place[by_row:], metric) for place, metric in entries}
        metrics = [*self.table.metrics, *FLOORS.values()]
        columns = [
            (column, metric)
            for column in self._order(self.table.columns, {column for column, _ in filled})
            for metric in dict.fromkeys(metrics)
            if (column, metric) in filled
        ]
        rows = self._order(self.keys[:by_row], {place[:by_row] for place, _ in entries})
        blocks = []
        for panel, members in grouped(rows, lambda row: row[:by_panel]).items():
            lines = [
                [
                    *(Entry(wording.plain(value)) for value in row[by_panel:]),
                    *(
                        entries.get((row + column, m), Entry(wording.EMPTY))
                        for column, m in columns
                    ),
                ]
                for row in members
            ]
            blocks.append(Block(wording.describe(self.panels, panel), lines))
        headings = [("", wording.heading(column)) for column in self.rows]
        headings += [(self._column_heading(key), wording.heading(m)) for key, m in columns]
        notes = self._notes([entry.marks for entry in entries.values()])
        data = [self._datum(*key) for key in self.estimates]
        return Sheet(name, self.table.title, origin, headings, len(self.rows), blocks, notes, data)

    def _estimate(self, cell: Cell, metric: str) -> Estimate | None:
        table, values = self.table, cell.values(metric)
        if table.x:
            values = cell.exponents(metric, table.x, table.fit_from)
        elif table.against:
            if not (rival := best_rival(cell, self.rivals, metric)):
                return None
            if table.show == "ratio":
                return ratio_of(values, rival.values(metric))
            values = values - rival.values(metric)
        return mean_of(values)

    def _contests(self) -> Iterator[list[Contestant]]:
        others = [column for column in self.keys if column not in self.competing]

        def contest_of(key: tuple[Place, str]) -> tuple[Any, ...]:
            arms = self.cells[key[0]].arms
            # Cells that pool different datasets, say, are not alike.
            pooled = frozenset(self.arrangement.key(arm, self.table.pool) for arm in arms)
            return self.arrangement.key(arms[0], others), pooled, key[1]

        for keys in grouped((k for k in self.estimates if k[1] in METRICS), contest_of).values():
            yield [
                Contestant(self._part(place, self.competing), place, metric, self.cells[place])
                for place, metric in keys
            ]

    def _entry(self, place: Place, metric: str) -> Entry:
        cell, estimate, show = self.cells[place], self.estimates[place, metric], self.table.show
        marks = wording.traits(cell) + wording.CONSTANT * (cell.constant_share > 0)
        if estimate.seeds < cell.seeds:
            marks += f"{wording.LOST}({estimate.seeds})"
        signed = show == "difference"
        spread = wording.interval(estimate) if show == "ratio" else wording.half_width(estimate)
        text = wording.number(estimate.value, signed=signed)
        return Entry(text, spread, marks, (place, metric) in self.best)

    def _floors(self) -> Iterator[tuple[tuple[Place, str], Entry]]:
        """Put the noise floor where one more method would stand, or else in its own column."""
        if self.table.show != "mean":
            return
        is_method = [column.startswith("method") for column in self.keys]
        in_row = any(c in ("method", "method_name") for c in [*self.rows, *self.table.columns])

        def floor_place(place: Place) -> Place:
            return tuple(
                (None if "." in column else _FLOOR) if in_row and replaced else value
                for column, replaced, value in zip(self.keys, is_method, place, strict=True)
            )

        for place, members in grouped(self.cells, floor_place).items():
            cells = [self.cells[member] for member in members]
            for gap in FLOORS.keys() & self.table.metrics:
                if floor := noise_floor(cells, gap):
                    yield (place, gap if in_row else FLOORS[gap]), Entry(wording.number(floor))

    def _order(self, columns: Sequence[str], keys: set[Place]) -> list[Place]:
        return sorted(keys, key=self.arrangement.order(columns))

    def _part(self, place: Place, columns: Sequence[str]) -> Place:
        return tuple(place[self.keys.index(column)] for column in columns)

    def _column_heading(self, key: Place) -> str:
        return wording.describe(self.table.columns, key)

    def _notes(self, marks: list[str]) -> list[str]:
        table = self.table
        rivals = " or ".join(wording.describe(list(c), list(c.values())) for c in table.against)
        rivals = f"the better of {rivals}" if len(table.against) > 1 else rivals
        meaning = _MEANINGS[table.show].format(rivals=rivals, x=table.x)
        if self.best:
            meaning += (
                f" Bold: not told from the best {' and '.join(table.compete)} by a paired t-test"
                " (5%, Holm); never an oracle or a constant predictor."
            )
        notes = [
            table.note,
            meaning,
            *wording.legend(marks),
            *wording.small_print(self.arrangement),
        ]
        return [*filter(None, notes)]

    def _datum(self, place: Place, metric: str) -> dict[str, Any]:
        cell, estimate = self.cells[place], self.estimates[place, metric]
        lost = [status for (status, _), n in cell.problems.items() for _ in range(n)]
        return dict(zip(self.keys, place, strict=True)) | {
            "metric": metric,
            self.table.show: estimate.value,
            "low": estimate.low,
            "high": estimate.high,
            "valid_seeds": estimate.seeds,
            "seeds": cell.seeds,
            "unusable": lost.count("unusable"),
            "failed": lost.count("failed"),
            "noise_floor": noise_floor([cell], metric),
            "best": (place, metric) in self.best,
            "oracle": cell.any("oracle"),
            "blind": cell.any("blind"),
            "constant_share": cell.constant_share,
        }
