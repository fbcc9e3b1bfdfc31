"""Drawing one metric of one panel, for each kind of figure."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from scarcefair.arrays import Floats
from scarcefair.plots.scales import set_scale
from scarcefair.plots.series import Contents, Panel
from scarcefair.plots.style import FLOOR_COLOUR, Look
from scarcefair.results import wording
from scarcefair.results.arms import GROUP_RATES
from scarcefair.results.cells import Cell, is_number, noise_floor
from scarcefair.results.runs import GAPS, METRICS
from scarcefair.results.statistics import mean_of

RING: dict[str, Any] = {
    "linestyle": "none",
    "marker": "o",
    "fillstyle": "none",
    "markersize": 8,
    "color": "#777777",
}
"""Drawn round the marker of a constant predictor."""

_MOST_MARKERS = 10
_GUIDE_DASHES = ((0, (1, 1.5)), (0, (6, 2)), (0, (6, 2, 1, 2)))


def sweep(axes: Axes, contents: Contents, panel: Panel, metric: str) -> None:
    figure = contents.figure
    log_x, log_y = (log or figure.kind == "scaling" for log in (figure.log_x, figure.log_y))
    numeric = all(map(is_number, contents.positions))
    place = {at: at if numeric else index for index, at in enumerate(contents.positions)}
    cells = {place[at]: same for at, same in panel.cells.items() if at is not None}

    heights = []
    for series in panel.series:
        points = {place[at]: cell for at, cell in series.points.items() if at is not None}
        x, (mean, low, high) = np.array(list(points), float), _estimates(points.values(), metric)
        if log_y:
            mean[mean <= 0] = np.nan
            low = np.maximum(low, mean / 10)
        if len(x) == 1:
            axes.vlines(x, low, high, color=series.look.color, linewidth=0.8)
        elif len(x):
            axes.fill_between(x, low, high, color=series.look.color, alpha=0.14, linewidth=0)
        _draw(axes, x, mean, series.look, points.values())
        heights += list(mean)
        if None in series.points:
            level = mean_of(series.points[None].values(metric)).value
            across = axes.get_yaxis_transform()
            axes.plot(
                [0, 0.02, 1], [level] * 3, transform=across, markevery=[1], **asdict(series.look)
            )
            axes.update_datalim([(0, level)], updatex=False)
            heights.append(level)

    floors = {x: noise_floor(cells[x], metric) for x in sorted(cells)}
    if any(floors.values()) and not log_y:
        tops = np.array(list(floors.values()), float)
        axes.fill_between(list(floors), 0, tops, color=FLOOR_COLOUR, linewidth=0, zorder=0.6)
    if numeric:
        at_zero = [] if figure.kind == "scaling" else [x for x in cells if x == 0]
        set_scale(axes, "x", [*at_zero, *filter(None, cells)], log=log_x)
    else:
        axes.set_xticks(list(place.values()), [wording.plain(at) for at in place])
    set_scale(axes, "y", heights, log=log_y, from_zero=metric in GAPS)


def scaling(axes: Axes, contents: Contents, panel: Panel, metric: str) -> None:
    """Draw a log-log sweep, the claimed slopes from its highest start, and the fitted exponents."""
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
    for label, look in guides(contents).items():
        axes.plot(ends, height * (ends / start) ** figure.slopes[label], **asdict(look))

    handles, labels = [], []
    for series in panel.series:
        slope = mean_of(series.cell.exponents(metric, column, figure.fit_from))
        handles.append(Line2D([], [], **asdict(replace(series.look, linestyle="none"))))
        spread = f" ± {(slope.high - slope.low) / 2:.2f}" if slope.seeds > 1 else ""
        text = f"{slope.value:.2f}{spread}".replace("-", "\N{MINUS SIGN}")
        labels.append(text if slope.seeds else wording.EMPTY)
    # The exponents get room of their own above the lines, which they would otherwise cover.
    bottom, top = axes.get_ylim()
    n_rows = math.ceil(len(labels) / 2)
    axes.set_ylim(bottom, top * (top / bottom) ** (0.12 * n_rows))
    tight = {"handlelength": 0.8, "handletextpad": 0.3, "columnspacing": 0.6, "borderpad": 0}
    axes.legend(handles, labels, loc="upper left", ncols=2, fontsize=6, labelspacing=0.2, **tight)


def guides(contents: Contents) -> dict[str, Look]:
    """Return the look of each claimed slope."""
    return {
        label: Look("#882255", "none", _GUIDE_DASHES[index % len(_GUIDE_DASHES)], "full")
        for index, label in enumerate(contents.figure.slopes)
    }


def frontier(axes: Axes, contents: Contents, panel: Panel, metric: str) -> None:
    figure, across = contents.figure, contents.figure.x or ""
    xs: list[float] = []
    ys: list[float] = []
    for series in panel.series:
        cells = list(series.points.values())
        (x, left, right), (y, low, high) = _estimates(cells, across), _estimates(cells, metric)
        faint: dict[str, Any] = {"color": series.look.color, "linewidth": 0.6, "alpha": 0.45}
        axes.hlines(y, left, right, **faint)
        axes.vlines(x, low, high, **faint)
        _draw(axes, x, y, series.look, cells)
        if len(cells) > 1:
            _label_end(axes, list(series.points), x, y, series.look)
        xs, ys = [*xs, *x], [*ys, *y]
    if floor := noise_floor([series.cell for series in panel.series], across):
        axes.axvspan(0, floor, color=FLOOR_COLOUR, linewidth=0, zorder=0.6)
    set_scale(axes, "x", xs, log=figure.log_x, from_zero=across in GAPS, ticks_at_values=False)
    set_scale(axes, "y", ys, log=figure.log_y, from_zero=metric in GAPS)


def dots(axes: Axes, contents: Contents, panel: Panel, metric: str) -> None:
    rows, lines = dot_rows(contents), list(contents.legend)
    means, floors = [], []
    for series in panel.series:
        line = lines.index(series.label)
        if contents.positions:
            dodge = 0.75 * ((line + 0.5) / len(lines) - 0.5)
            points = {_row_of(at, contents) + dodge: cell for at, cell in series.points.items()}
        else:
            points = {line: series.cell}
        y, (mean, low, high) = np.array(list(points)), _estimates(points.values(), metric)
        axes.hlines(y, low, high, color=series.look.color, linewidth=0.9)
        _draw(axes, mean, y, replace(series.look, linestyle="none"), points.values())
        means += list(mean)
    for at, cells in panel.cells.items():
        if floor := noise_floor(cells, metric):
            span = (_row_of(at, contents) - 0.5, 1) if contents.positions else (-0.5, len(rows))
            floors.append((span[0], floor, span[1]))
    if floors:
        axes.barh(*zip(*floors, strict=True), align="edge", color=FLOOR_COLOUR, lw=0, zorder=0.6)
    axes.set_yticks([])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(visible=False, axis="y")
    log = contents.figure.log_x
    set_scale(axes, "x", means, log=log, from_zero=metric in GAPS, ticks_at_values=False)


def dot_rows(contents: Contents) -> list[str]:
    """Return the labels down the side of a dot plot."""
    if not contents.positions:
        return list(contents.legend)
    lacking = any(None in panel.cells for panel in contents.panels)
    rows = [wording.describe([contents.figure.x or ""], [at]) for at in contents.positions]
    return [*rows, *["(none)"] * lacking]


def _row_of(at: Any, contents: Contents) -> int:
    return [*contents.positions, None].index(at)


def _estimates(cells: Iterable[Cell], metric: str) -> Floats:
    """Return the means and the intervals' ends, which stop where the metric's range does."""
    estimates = [mean_of(cell.values(metric)) for cell in cells]
    ends = np.array([(e.value, e.low, e.high) for e in estimates]).reshape(-1, 3).T
    bounded = metric in (*METRICS, *GROUP_RATES)
    return ends.clip(0, 2 if metric == "eod" else 1) if bounded else ends


def _draw(axes: Axes, x: Floats, y: Floats, look: Look, cells: Iterable[Cell]) -> None:
    every = math.ceil(len(x) / _MOST_MARKERS) or 1
    axes.plot(x, y, markevery=every, zorder=3, **asdict(look))
    if any(collapsed := [cell.collapsed for cell in cells]):
        axes.plot(x[collapsed], y[collapsed], markevery=every, **RING)


def _label_end(axes: Axes, values: Sequence[Any], x: Floats, y: Floats, look: Look) -> None:
    """Write the last value beside a path's end, which shows which way it runs."""
    label = wording.plain(values[-1])
    offset: dict[str, Any] = {"xytext": (3, 3), "textcoords": "offset points"}
    axes.annotate(label, (x[-1], y[-1]), fontsize=6, color=look.color, **offset)
