"""The numbers of a table: an estimate for each place and metric, and the contests among them."""

from collections.abc import Iterator, Sequence
from typing import Any

from scarcefair.results.analysis.arms import Arm
from scarcefair.results.analysis.arrangement import Arrangement
from scarcefair.results.analysis.cells import Cell, grouped, noise_floor
from scarcefair.results.analysis.ranking import Contestant, winners
from scarcefair.results.analysis.rivals import Rival, best_rival
from scarcefair.results.analysis.runs import METRICS
from scarcefair.results.analysis.statistics import Estimate, mean_of, ratio_of
from scarcefair.results.storage.layout import Table

Place = tuple[Any, ...]
"""The values of a grid's `keys`: the panel's, then the row's, then the column's."""


class Grid:
    def __init__(self, table: Table, arms: Sequence[Arm], everything: Sequence[Arm]) -> None:
        self.table = table
        self._rivals = [Rival(everything, changes) for changes in table.against]
        placed = [*table.panels, *table.rows, *table.columns, *filter(None, [table.x])]
        self.arrangement = Arrangement(arms, placed, table.pool)
        self.panels = [*table.panels, *self.arrangement.unplaced_outer]
        self.rows = [*table.rows, *self.arrangement.unplaced_inner]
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

    @property
    def is_empty(self) -> bool:
        """Whether there is neither a number nor a failure to show."""
        return not any(e.seeds or self.cells[key[0]].problems for key, e in self.estimates.items())

    def data(self) -> list[dict[str, Any]]:
        return [self._datum(place, metric) for place, metric in self.estimates]

    def _estimate(self, cell: Cell, metric: str) -> Estimate | None:
        table, values = self.table, cell.values(metric)
        if table.x:
            values = cell.exponents(metric, table.x, table.fit_from)
        elif table.against:
            if not (rival := best_rival(cell, self._rivals, metric)):
                return None
            if table.show == "ratio":
                return ratio_of(values, rival.values(metric))
            values = values - rival.values(metric)
        return mean_of(values)

    def _contests(self) -> Iterator[list[Contestant]]:
        others = [column for column in self.keys if column not in self.competing]
        key = self.arrangement.key

        def contest_of(contestant: Contestant) -> tuple[Any, ...]:
            arms = contestant.cell.arms
            # Cells that pool different datasets, say, are not alike.
            pooled = frozenset(key(arm, self.table.pool) for arm in arms)
            return key(arms[0], others), pooled, contestant.metric

        contestants = (
            Contestant(key(cell.arms[0], self.competing), place, metric, cell)
            for place, cell in self.cells.items()
            for metric in self.table.metrics
            if metric in METRICS
        )
        yield from grouped(contestants, contest_of).values()

    def _datum(self, place: Place, metric: str) -> dict[str, Any]:
        cell, estimate = self.cells[place], self.estimates[place, metric]
        lost = [status for status, _ in cell.problems.elements()]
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
