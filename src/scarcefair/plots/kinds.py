"""Drawing one metric of one panel, for each kind of figure."""

import math
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from scarcefair.arrays import Floats
from scarcefair.plots.series import Contents, Panel
from scarcefair.plots.style import FLOOR, RING, Look
from scarcefair.results.analysis.arms import GROUP_RATES
from scarcefair.results.analysis.cells import Cell, noise_floor
from scarcefair.results.analysis.runs import METRICS
from scarcefair.results.analysis.statistics import mean_of
from scarcefair.results.rendering import wording

_MOST_MARKERS = 10
_GUIDE_LIFT = 1.5  # a line that has the claimed slope would otherwise hide its guide
_SMALL_KEY: dict[str, Any] = {"fontsize": 6, "borderpad": 0, "borderaxespad": 0.3}
_SMALL_KEY |= {"labelspacing": 0.2, "handletextpad": 0.3, "columnspacing": 0.6}


def sweep(axes: Axes, contents: Contents, panel: Panel, metric: str) -> None:
    for series in panel.series:
        points = {contents.places[at]: c for at, c in series.points.items() if at is not None}
        x, (mean, low, high) = np.array(list(points), float), _estimates(points.values(), metric)
        if contents.log_y:
            mean[mean <= 0] = low[mean <= 0] = np.nan
        if len(x) == 1:
            axes.vlines(x, low, high, color=series.look.color, linewidth=0.8)
        elif len(x):
            axes.fill_between(x, low, high, color=series.look.color, alpha=0.13, linewidth=0)
        _draw(axes, x, mean, series.look, points.values(), math.ceil(len(x) / _MOST_MARKERS))
        if None in series.points:
            level = mean_of(series.points[None].values(metric)).value
            across: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "scalex": False}
            axes.plot([0, 0.02, 1], [level] * 3, markevery=[1], **across, **asdict(series.look))
    cells = panel.cells
    floors = {x: noise_floor(cells[at], metric) for at, x in contents.places.items() if at in cells}
    if any(floors.values()) and not contents.log_y:
        axes.fill_between(list(floors), 0, np.array(list(floors.values()), float), **FLOOR)
    if panel.groups:
        handles = [Line2D([], [], **asdict(look)) for look in panel.groups.values()]
        axes.legend(handles, panel.groups, loc="upper left", **_SMALL_KEY)


def scaling(axes: Axes, contents: Contents, panel: Panel, metric: str) -> None:
    """Draw a sweep, the claimed slopes above its highest start, and the fitted exponents."""
    figure, column = contents.figure, contents.figure.x or ""
    sweep(axes, contents, panel, metric)
    fitted = [
        (at, mean)
        for series in panel.series
        for at, cell in series.cell.along(column).items()
        if at > 0 and at >= figure.fit_from and (mean := mean_of(cell.values(metric)).value) > 0
    ]
    if not fitted:
        axes.text(0.5, 0.5, "no positive value", transform=axes.transAxes, ha="center")
        return
    start, height = min(fitted, key=lambda point: (point[0], -point[1]))
    ends = np.array([start, max(fitted)[0]])
    for label, look in contents.guides.items():
        guide = _GUIDE_LIFT * height * (ends / start) ** figure.slopes[label]
        axes.plot(ends, guide, zorder=4, **asdict(look))

    handles, labels = [], []
    for series in panel.series:
        slope = mean_of(series.cell.exponents(metric, column, figure.fit_from))
        handles.append(Line2D([], [], **asdict(replace(series.look, linestyle="none"))))
        labels.append(f"{wording.number(slope.value, 2)} {wording.half_width(slope, 2)}".strip())
    axes.legend(handles, labels, loc="upper left", ncols=2, handlelength=0.8, **_SMALL_KEY)


def frontier(axes: Axes, contents: Contents, panel: Panel, metric: str) -> None:
    across = contents.figure.x or ""
    for series in panel.series:
        cells, colour = series.points.values(), series.look.color
        (x, left, right), (y, low, high) = _estimates(cells, across), _estimates(cells, metric)
        axes.hlines(y, left, right, color=colour, linewidth=0.6, alpha=0.4)
        axes.vlines(x, low, high, color=colour, linewidth=0.6, alpha=0.4)
        _draw(axes, x, y, series.look, cells)
        if len(cells) > 1:  # the last value shows which way the path runs
            last, end = wording.plain([*series.points][-1]), (x[-1], y[-1])
            axes.annotate(last, end, (3, 3), textcoords="offset points", size=6, color=colour)
    if floor := noise_floor([series.cell for series in panel.series], across):
        axes.axvspan(0, floor, **FLOOR)


def dots(axes: Axes, contents: Contents, panel: Panel, metric: str) -> None:
    n_rows, lines = len(contents.rows), list(contents.legend)
    row_of = {at: row for row, at in enumerate([*contents.places, None])}
    for series in panel.series:
        line = lines.index(series.label)
        points: dict[float, Cell] = {line: series.cell}
        if contents.places:
            dodge = 0.75 * ((line + 0.5) / len(lines) - 0.5)
            points = {row_of[at] + dodge: cell for at, cell in series.points.items()}
        y, (mean, low, high) = np.array(list(points)), _estimates(points.values(), metric)
        axes.hlines(y, low, high, color=series.look.color, linewidth=0.9)
        _draw(axes, mean, y, replace(series.look, linestyle="none"), points.values())
    for at, cells in panel.cells.items():
        if floor := noise_floor(cells, metric):
            top, height = (row_of[at] - 0.5, 1) if contents.places else (-0.5, n_rows)
            axes.barh(top, floor, height, align="edge", **FLOOR)
    if contents.places:
        borders = np.arange(n_rows - 1) + 0.5
        axes.hlines(borders, 0, 1, transform=axes.get_yaxis_transform(), color="#cccccc", lw=0.5)
    axes.set(yticks=[], ylim=(n_rows - 0.5, -0.5))
    axes.grid(visible=False, axis="y")


def _estimates(cells: Iterable[Cell], metric: str) -> Floats:
    """Return the means and the intervals' ends, which stop where the metric's range does."""
    estimates = [mean_of(cell.values(metric)) for cell in cells]
    ends = np.array([(e.value, e.low, e.high) for e in estimates]).reshape(-1, 3).T
    bounded = metric in (*METRICS, *GROUP_RATES)
    return ends.clip(0, 2 if metric == "eod" else 1) if bounded else ends


def _draw(
    axes: Axes, x: Floats, y: Floats, look: Look, cells: Iterable[Cell], every: int = 1
) -> None:
    shared: dict[str, Any] = {"clip_on": False, "markevery": every}
    if len(x):
        axes.plot(x, y, zorder=3, **shared, **asdict(look))
    if any(collapsed := [cell.collapsed for cell in cells]):
        axes.plot(x[collapsed], y[collapsed], **shared, **RING)
