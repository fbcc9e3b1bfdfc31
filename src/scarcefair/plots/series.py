"""From a `Figure` of a layout to what it holds: panels, and in each the series of points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scarcefair.plots.style import Look, look_of
from scarcefair.results import wording
from scarcefair.results.arms import Arm
from scarcefair.results.cells import Arrangement, Cell, grouped
from scarcefair.results.layout import Figure


@dataclass(frozen=True)
class Series:
    label: str
    look: Look
    cell: Cell
    points: dict[Any, Cell]
    """By the value of the swept column, in order. The key is None for runs that lack it."""


@dataclass(frozen=True)
class Panel:
    title: str
    series: Sequence[Series]

    @property
    def cells(self) -> dict[Any, list[Cell]]:
        """Every series' cell at each point."""
        points = (point for series in self.series for point in series.points.items())
        return {at: [cell for _, cell in same] for at, same in grouped(points, _first).items()}


class Contents:
    """The panels of a figure. A series has one look and one label in all of them."""

    def __init__(self, figure: Figure, arms: Sequence[Arm]) -> None:
        self.figure = figure
        axis = figure.along if figure.kind == "frontier" else figure.x
        swept = [axis] if axis else []
        self.arrangement = Arrangement(arms, [*figure.panels, *figure.lines, *swept], figure.pool)
        unplaced, split = self.arrangement.unplaced, self.arrangement.split
        panels = [*figure.panels, *(c for c in unplaced if c not in ("method", "group"))]
        lines = [*figure.lines, *(c for c in unplaced if c in ("method", "group"))]
        lines = self.arrangement.varying(lines) or lines

        self.positions = [at for c in swept for at in self.arrangement.values(c) if at is not None]
        every_line = split(arms, lines)
        labels = {k: wording.describe(lines, k) + wording.traits(c) for k, c in every_line.items()}
        self.panels = []
        looks: dict[str, Look] = {}
        for key, panel in split(arms, panels).items():
            series = []
            for line, cell in split(panel.arms, lines).items():
                method = _method_of(cell)
                variants = [
                    other
                    for other, same in every_line.items()
                    if any(arm.get("method_name") == method for arm in same.arms)
                ] or list(every_line)
                look = look_of(method, variants.index(line), len(variants))
                points = {at[0] if swept else None: c for at, c in split(cell.arms, swept).items()}
                series.append(Series(labels[line], look, cell, points))
                looks.setdefault(labels[line], look)
            self.panels.append(Panel(wording.describe(panels, key), series))
        self.legend = {label: looks[label] for label in labels.values()}
        innermost = self.arrangement.varying(panels)[-1:]
        self.period = len(split(arms, innermost))
        """The number of panels after which their headings start again: a natural row."""

    def heading(self, column: str) -> str:
        return self.figure.labels.get(column) or wording.heading(column)


def _method_of(cell: Cell) -> str:
    """Return the method whose look a series takes. One that spans several has a look of its own."""
    return ", ".join(dict.fromkeys(arm.get("method_name") for arm in cell.arms))


def _first(items: Sequence[Any]) -> Any:
    return items[0]
