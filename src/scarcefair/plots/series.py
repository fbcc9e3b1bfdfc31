"""From a `Figure` of a layout to what it holds: panels, and in each the series of points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from scarcefair.plots.style import Look, guide_look, look_of
from scarcefair.results.analysis.arms import Arm
from scarcefair.results.analysis.arrangement import Arrangement
from scarcefair.results.analysis.cells import Cell, grouped, is_number
from scarcefair.results.rendering import wording
from scarcefair.results.storage.layout import Figure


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
    datasets: frozenset[str]
    series: Sequence[Series]
    groups: dict[str, Look]
    """A key to the groups' dashes, where each has a line. Datasets differ in their groups."""

    @property
    def cells(self) -> dict[Any, list[Cell]]:
        """Every series' cell at each point."""
        points = grouped(
            (p for series in self.series for p in series.points.items()), itemgetter(0)
        )
        return {at: [cell for _, cell in same] for at, same in points.items()}


class Contents:
    """The panels of a figure. A series has one look and one label in all of them."""

    def __init__(self, figure: Figure, arms: Sequence[Arm]) -> None:
        self.figure = figure
        self.log_x = figure.log_x or figure.kind == "scaling"
        self.log_y = figure.log_y or figure.kind == "scaling"
        # Such a method lies far from the rest, and would squeeze them into a corner.
        by_method = grouped(arms, lambda arm: arm.get("method"))
        trivial = [name for name, same in by_method.items() if Cell(same).constant_share == 1]
        self.left_out = trivial if len(trivial) < len(by_method) else []
        arms = [arm for arm in arms if arm.get("method") not in self.left_out]

        self._swept = [*filter(None, [figure.along if figure.kind == "frontier" else figure.x])]
        placed = [*figure.panels, *figure.lines, *self._swept]
        self.arrangement = arrangement = Arrangement(arms, placed, figure.pool)
        panels = [*figure.panels, *arrangement.unplaced_outer]
        lines = [*figure.lines, *arrangement.unplaced_inner]
        self._keys_groups = figure.kind == "sweep" and "group" in lines
        lines = [column for column in lines if column != "group" or not self._keys_groups]
        self._lines = arrangement.varying(lines) or lines

        named = {
            column.removesuffix("_name") for column in (*panels, *lines, *placed, *figure.pool)
        }
        self.unnamed = [part for part in ("method", "base") if part not in named]
        """The parts that are the same throughout, and that no title or legend names."""

        values = [at for c in self._swept for at in arrangement.values(c) if at is not None]
        self.is_numeric = all(map(is_number, values))
        self.places = {at: at if self.is_numeric else index for index, at in enumerate(values)}
        """Where each value of the swept column stands on its axis."""

        self._every_line = arrangement.split(arms, self._lines)
        self.panels = [
            self._panel(panels, *item) for item in arrangement.split(arms, panels).items()
        ]
        looks = {series.label: series.look for p in self.panels[::-1] for series in p.series[::-1]}
        self.legend = {label: looks[label] for label in map(self._label, self._every_line)}
        self.guides = {label: guide_look(index) for index, label in enumerate(figure.slopes)}
        self.period = len(arrangement.split(arms, arrangement.varying(panels)[-1:]))
        """The number of panels after which their titles start again: a natural row."""

    @property
    def rows(self) -> list[str]:
        """The labels down the side of a dot plot."""
        lacking = any(None in panel.cells for panel in self.panels)
        named = [self._name(self._swept, [at]) for at in self.places]
        return [*named, *["(none)"] * lacking] if named else list(self.legend)

    def heading(self, column: str) -> str:
        return self.figure.labels.get(column) or wording.heading(column)

    def _name(self, columns: Sequence[str], key: Sequence[Any]) -> str:
        parts = (wording.describe([column], [v]) for column, v in zip(columns, key, strict=True))
        return ", ".join(self.figure.labels.get(part, part) for part in parts if part)

    def _label(self, line: tuple[Any, ...]) -> str:
        traits = wording.traits(self._every_line[line], self.arrangement)
        return f"{self._name(self._lines, line)} {traits}".strip()

    def _panel(self, columns: Sequence[str], key: tuple[Any, ...], runs: Cell) -> Panel:
        split = self.arrangement.split
        by_group = split(runs.arms, ["group"] * self._keys_groups)
        series = []
        for dashes, group in enumerate(by_group.values()):
            for line, cell in split(group.arms, self._lines).items():
                look = self._look(line, cell, dashes if self._keys_groups else None)
                points = {k[0] if k else None: c for k, c in split(cell.arms, self._swept).items()}
                series.append(Series(self._label(line), look, cell, points))
        groups = {
            group[0]: replace(look_of("", dashes=dashes), color="#555555", marker="none")
            for dashes, group in enumerate(by_group)
            if group
        }
        datasets = frozenset(arm.get("dataset_name") for arm in runs.arms)
        return Panel(self._name(columns, key), datasets, series, groups)

    def _look(self, line: tuple[Any, ...], cell: Cell, dashes: int | None) -> Look:
        methods = _methods_of(cell)
        variants = [key for key, same in self._every_line.items() if methods <= _methods_of(same)]
        index = variants.index(line)
        # Where several methods each come in the same variants, shades would only confuse them.
        is_shaded = len(variants) == len(self._every_line) or len(self._lines) == 1
        is_shaded |= dashes is not None
        is_shaded &= self.figure.kind != "dots" or bool(self.places)  # each row has its name
        shade = (index, len(variants)) if is_shaded else (0, 1)
        return look_of(", ".join(sorted(methods)), *shade, index if dashes is None else dashes)


def _methods_of(cell: Cell) -> set[str]:
    return {arm.get("method_name") for arm in cell.arms}
