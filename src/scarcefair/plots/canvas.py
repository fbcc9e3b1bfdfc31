"""A figure's grid of plots, with its title, legend and footer."""

import math
from collections import defaultdict

from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.figure import SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from scarcefair.metrics.criteria import GAPS
from scarcefair.plots import kinds
from scarcefair.plots.chart import Chart
from scarcefair.plots.scales import AxisName, linear_scale, log_scale
from scarcefair.plots.style import FLOOR, Pen, guide_pen, ring_pen, style_sets
from scarcefair.plots.text import drawable, embolden
from scarcefair.results.analysis.cells import MOST_CONSTANT_SHARE
from scarcefair.results.analysis.studies import numbered
from scarcefair.results.rendering import wording

_COLUMN_WIDTH, _PAGE_WIDTH, _NARROWEST_PLOT = 3.3, 6.75, 1.6


def compose(chart: Chart, title: str, footer: str, width: float | None = None) -> Canvas:
    """Draw a chart. Its size is the style's `figure.figsize` if that is set, but for `width`."""
    figure, asked = chart.figure, style_sets("figure.figsize")
    width = width or (asked and asked[0])
    places = _places(chart, int((width or _PAGE_WIDTH) / _NARROWEST_PLOT) or 1)
    n_rows, n_columns = (1 + max(at) for at in zip(*places.values(), strict=True))
    width = width or (_COLUMN_WIDTH if n_columns == 1 else _PAGE_WIDTH)
    # At a low resolution, text measures narrower than it is in the files.
    canvas = Canvas((width, 1), dpi=200, layout="constrained")
    body = canvas.add_subfigure(canvas.add_gridspec()[0])  # keeps the legend clear of the title
    around = [*_legend(body, chart, width)]
    if title:
        around.append(canvas.suptitle(drawable(title, width, rcParams["figure.titlesize"])))
    if footer:
        small = drawable(footer, width, rcParams["figure.labelsize"])
        around.append(canvas.supxlabel(small, x=0.01, ha="left", alpha=0.8))
    margins = sum(artist.get_window_extent().height / canvas.dpi + 0.1 for artist in around)
    # A height that is asked for gives way only where the plots would have no room at all.
    least, usual = (margins + n_rows * _height(chart, width / n_columns, s) for s in (0.3, 1))
    canvas.set_figheight(max(asked[1], least) if asked else usual)

    grid, alike = body.add_gridspec(n_rows, n_columns), defaultdict(list)
    for (panel, metric), (row, column) in places.items():
        axes, points = body.add_subplot(grid[row, column]), chart.points[metric]
        points = points[points["panel"] == panel]
        getattr(kinds, figure.kind)(axes, chart, points)
        _label(axes, chart, panel, metric, width / n_columns, is_left=column == 0)
        alike[frozenset(points["dataset_name"]), metric].append(axes)
    for (_, metric), plots in alike.items():
        _share_scales(plots, chart, metric)
    # Lay it out once: with any engine left in place, each format would be drawn twice.
    canvas.get_layout_engine().execute(canvas)  # type: ignore[union-attr]
    canvas.set_layout_engine(None)
    return canvas


def _places(chart: Chart, most: int) -> dict[tuple[int, str], tuple[int, int]]:
    """Give each panel a column, its metrics one above another. A lone panel's lie in a row."""
    n_panels, metrics = len(chart.titles), chart.figure.metrics
    if n_panels == 1:
        return {(0, metric): divmod(index, most) for index, metric in enumerate(metrics)}
    # The titles start again after the last column that varies, which makes a natural row.
    varying = [column for column in chart.panels if chart.runs[column].nunique() > 1]
    run = n_panels if n_panels <= most else numbered(chart.runs, varying[-1:]).nunique()
    most = min(most, 3) if chart.figure.kind == "frontier" else most  # points need more room
    n_columns = math.ceil(run / math.ceil(run / most))
    return {
        (panel, metric): (panel // n_columns * len(metrics) + row, panel % n_columns)
        for panel in range(n_panels)
        for row, metric in enumerate(metrics)
    }


def _height(chart: Chart, width: float, share: float) -> float:
    """Return the inches that a plot takes, at a share of its usual height, with its labels."""
    line = 1.3 * float(rcParams["font.size"]) / 72
    if chart.figure.kind != "dots":
        return share * min(1.6, max(1.1, 0.6 * width)) + 3 * line
    per_row = max(1.6, 0.5 * len(chart.labels) + 0.4 if chart.positions else 0)
    return line * (share * per_row * len(chart.positions or chart.labels) + 4)


def _label(
    axes: Axes, chart: Chart, panel: int, metric: str, width: float, *, is_left: bool
) -> None:
    """Put a panel's metrics under one title and, where they share it, over one x label."""
    figure, is_lone = chart.figure, len(chart.titles) == 1
    heading = wording.heading(metric, chart.names)
    if is_lone or metric == figure.metrics[0]:
        title = chart.titles[panel]
        embolden([axes.set_title(drawable(title, 0.85 * width), y=1)], [title])
    if figure.kind == "dots":
        axes.set_xlabel(drawable(heading, width))
        if is_left:
            rows = [
                wording.describe({figure.x: v}, chart.names) or "(none)" for v in chart.positions
            ]
            rows = rows or list(chart.labels.values())
            axes.set_yticks(range(len(rows)), [drawable(row, 1.9, "small") for row in rows])
            embolden(axes.get_yticklabels(), rows)
        return
    if is_lone or metric == figure.metrics[-1]:
        axes.set_xlabel(drawable(wording.heading(figure.x or "", chart.names), 0.85 * width))
    if is_lone or is_left:
        axes.set_ylabel(drawable(heading, _NARROWEST_PLOT))


def _share_scales(plots: list[Axes], chart: Chart, metric: str) -> None:
    """Put the plots of one metric and dataset on the same scales, so that they can be compared."""
    figure, (first, *others) = chart.figure, plots
    shown: dict[AxisName, str] = {"x": figure.x or "", "y": metric}
    if figure.kind == "dots":
        shown = {"x": metric}
    # The exponents, in two columns, or the groups need room above the data.
    n_keyed = max(len(key.texts) if (key := axes.get_legend()) else 0 for axes in plots)
    key_rows = math.ceil(n_keyed / 2) if figure.kind == "scaling" else n_keyed
    for name, column in shown.items():
        for other in others:
            getattr(other, f"share{name}")(first)
        first.autoscale(axis=name)
        swept = name == "x" and figure.kind in ("sweep", "scaling")
        headroom = 0.13 * key_rows if name == "y" else 0
        if swept and not chart.is_numeric:
            ticks = [wording.label(column, v, chart.names, bare=True) for v in chart.positions]
            first.set_xticks(range(len(ticks)), [*map(drawable, ticks)])
        elif chart.log_x if name == "x" else chart.log_y:
            log_scale(first, name, _drawn_values(plots, name), headroom)
        else:
            linear_scale(first, name, from_zero=column in GAPS, headroom=headroom)


def _drawn_values(plots: list[Axes], name: AxisName) -> list[float]:
    """Return the coordinates of the plots' lines. A level line has no x of its own."""
    return [
        value
        for axes in plots
        for line in axes.lines
        if name == "y" or line.get_transform() is axes.transData
        for value in getattr(line, f"get_{name}data")()
    ]


def _legend(body: SubFigure, chart: Chart, width: float) -> list[Artist]:
    """Add the legend, if there is one, in as many columns as fit."""
    figure = chart.figure
    path: Pen = {} if figure.kind in ("sweep", "scaling") or figure.along else {"linestyle": "none"}
    handles: dict[str, Artist] = {
        label: Line2D([], [], **chart.pens[line] | path)
        for line, label in chart.labels.items()
        if label and (figure.kind != "dots" or chart.positions)
    }
    handles |= {label: Line2D([], [], **guide_pen(at)) for at, label in enumerate(figure.slopes)}
    floored = [figure.x or ""] if figure.kind == "frontier" else figure.metrics
    if not chart.log_y and any(chart.points[metric]["noise_floor"].any() for metric in floored):
        handles["noise floor"] = Patch(**FLOOR)
    if chart.points[figure.metrics[0]]["constant_share"].max() > MOST_CONSTANT_SHARE:
        handles["often constant"] = Line2D([], [], **ring_pen())

    labels, legend = [drawable(label, 0.8 * width) for label in handles], None
    for n_columns in sorted({math.ceil(len(labels) / n) for n in range(1, len(labels) + 1)})[::-1]:
        if legend:
            legend.remove()
        legend = body.legend(handles.values(), labels, loc="outside upper center", ncols=n_columns)
        embolden(legend.texts, handles)
        if legend.get_window_extent().width <= 0.97 * width * body.dpi:
            break
    return [legend] if legend else []
