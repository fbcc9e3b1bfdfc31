"""Drawing one metric of one panel, for each kind of figure."""

import math

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from scarcefair.arrays import Floats
from scarcefair.plots.chart import Chart
from scarcefair.plots.style import FLOOR, Pen, dashed, guide_pen, ring_pen, widened
from scarcefair.plots.text import drawable
from scarcefair.results.analysis.cells import MOST_CONSTANT_SHARE, estimated, slopes_of
from scarcefair.results.rendering import wording

_MOST_MARKERS = 10
_COINCIDING = 0.015  # of the range of a plot's values: about a line's width
_GUIDE_LIFT = 1.5  # a line that has the claimed slope would otherwise hide its guide


def sweep(axes: Axes, chart: Chart, points: pd.DataFrame) -> None:
    if chart.log_y:
        points = points.assign(estimate=points["estimate"].where(points["estimate"] > 0))
        points = points.assign(low=points["low"].where(points["estimate"] > 0))
    groups = list(points["group"].drop_duplicates().sort_values()) if chart.dashed_by else []
    lines = list(points.groupby(["line", *chart.dashed_by]))
    covers = _covers([own[["estimate"]] for _, own in lines], log=chart.log_y)
    for ((line, *group), own), n_covers in zip(lines, covers, strict=True):
        pen = chart.pens[line] | dashed(groups.index(group[0]) if group else 0)
        pen = widened(pen, n_covers)
        lacks_x = own["position"].isna()
        path = own[~lacks_x]
        x, low, high = path["position"], path["low"], path["high"]
        if len(path) == 1:
            axes.vlines(x, low, high, color=pen["color"], linewidth=0.8)
        elif len(path):
            axes.fill_between(x, low, high, color=pen["color"], alpha=0.13, linewidth=0)
        every = math.ceil(len(path) / _MOST_MARKERS)
        _draw(axes, path, x, path["estimate"], pen | {"markevery": every})
        for level in own["estimate"][lacks_x]:
            across: Pen = {
                "transform": axes.get_yaxis_transform(),
                "scalex": False,
                "markevery": [1],
            }
            axes.plot([0, 0.02, 1], [level] * 3, **pen | across)
    if chart.figure.level is not None:
        axes.axhline(chart.figure.level, **guide_pen(0))
    floors = points.groupby("position")["noise_floor"].mean()
    if floors.any() and not chart.log_y:
        axes.fill_between(floors.index, 0, floors, **FLOOR)
    if groups:
        pens = [{"color": rcParams["text.color"]} | dashed(index) for index in range(len(groups))]
        _key(axes, pens, [wording.label("group", group, chart.names) for group in groups])


def scaling(axes: Axes, chart: Chart, points: pd.DataFrame) -> None:
    """Draw a sweep, the claimed slopes above its highest start, and the fitted exponents."""
    figure, first = chart.figure, points.iloc[0]
    sweep(axes, chart, points)
    x = points["position"]
    fitted = points[(x > 0) & (x >= figure.fit_from) & (points["estimate"] > 0)]
    if fitted.empty:
        axes.text(0.5, 0.5, "no positive value", transform=axes.transAxes, ha="center")
        return
    ends = fitted["position"].agg(["min", "max"]).to_numpy()
    height = fitted["estimate"][fitted["position"] == ends[0]].max()
    for index, slope in enumerate(figure.slopes.values()):
        guide = _GUIDE_LIFT * height * (ends / ends[0]) ** slope
        axes.plot(ends, guide, zorder=4, **guide_pen(index))

    runs = chart.runs[chart.runs["panel"] == first["panel"]]
    slopes = estimated(slopes_of(runs, ["line"], first["metric"], figure.x or "", figure.fit_from))
    pens = [chart.pens[line] | {"linestyle": "none"} for line in slopes["line"]]
    texts = [
        f"{wording.number(slope['estimate'], 2)} {wording.half_width(slope, 2)}".strip()
        for slope in slopes.to_dict("records")
    ]
    _key(axes, pens, texts, ncols=2, handlelength=0.8)


def frontier(axes: Axes, chart: Chart, points: pd.DataFrame) -> None:
    across = chart.points[chart.figure.x or ""].loc[points.index]
    lines = list(points.assign(across=across["estimate"]).groupby("line"))
    covers = _covers([own[["estimate", "across"]] for _, own in lines])
    for (line, y), n_covers in zip(lines, covers, strict=True):
        pen, x = widened(chart.pens[line], n_covers), across.loc[y.index]
        bar: Pen = {"color": pen["color"], "linewidth": 0.6, "alpha": 0.4}
        axes.hlines(y["estimate"], x["low"], x["high"], **bar)
        axes.vlines(x["estimate"], y["low"], y["high"], **bar)
        _draw(axes, y, x["estimate"], y["estimate"], pen)
        if len(y) > 1:  # the last value shows which way the path runs
            last = drawable(wording.plain(y[chart.figure.swept[0]].tolist()[-1]))
            end = x["estimate"].iloc[-1], y["estimate"].iloc[-1]
            small: Pen = {"size": "small", "color": pen["color"], "in_layout": False}
            axes.annotate(last, end, (3, 3), textcoords="offset points", **small)
    if across["noise_floor"].any():
        axes.axvspan(0, across["noise_floor"].mean(), **FLOOR)


def dots(axes: Axes, chart: Chart, points: pd.DataFrame) -> None:
    """Draw a row for each value of `x`, with the lines side by side, or else one for each line."""
    n_rows = len(chart.positions or chart.labels)
    dodge = 0.75 * ((points["line"] + 0.5) / len(chart.labels) - 0.5)
    points = points.assign(y=points["position"] + dodge if chart.positions else points["line"])
    for line, own in points.groupby("line"):
        pen = chart.pens[line] | {"linestyle": "none"}
        axes.hlines(own["y"], own["low"], own["high"], color=pen["color"], linewidth=0.9)
        _draw(axes, own, own["estimate"], own["y"], pen)
    floors = points["noise_floor"].groupby(points["position"].fillna(0)).mean().dropna()
    axes.barh(floors.index - 0.5, floors, 1 if chart.positions else n_rows, align="edge", **FLOOR)
    if chart.positions:
        borders = np.arange(n_rows - 1) + 0.5
        axes.hlines(borders, 0, 1, transform=axes.get_yaxis_transform(), color="0.8", lw=0.5)
    axes.set(yticks=[], ylim=(n_rows - 0.5, -0.5))
    axes.grid(visible=False, axis="y")


def _covers(paths: list[pd.DataFrame], *, log: bool = False) -> list[int]:
    """Count, for each path, the later ones that lie on it at most of its points."""
    values = [np.log(path.to_numpy(float)) if log else path.to_numpy(float) for path in paths]
    every = pd.DataFrame(np.vstack(values))
    near = _COINCIDING * (every.max() - every.min()).to_numpy()

    def coincide(one: Floats, other: Floats) -> bool:
        return len(one) == len(other) and (abs(one - other) <= near).all(axis=1).mean() > 0.5

    return [
        sum(coincide(own, later) for later in values[at + 1 :]) for at, own in enumerate(values)
    ]


def _draw(
    axes: Axes, points: pd.DataFrame, x: "pd.Series[float]", y: "pd.Series[float]", pen: Pen
) -> None:
    whole: Pen = {"clip_on": False, "in_layout": False, "zorder": 2.8}
    if len(points):
        axes.plot(x.to_numpy(), y.to_numpy(), **whole | pen)
    if (ringed := points["constant_share"] > MOST_CONSTANT_SHARE).any():
        axes.plot(x[ringed].to_numpy(), y[ringed].to_numpy(), **whole | ring_pen())


def _key(axes: Axes, pens: list[Pen], texts: list[str], **options: float) -> None:
    """Put a small legend in the room that the plot's scale leaves above its data."""
    tight = {"borderpad": 0, "labelspacing": 0.2, "handletextpad": 0.3, "columnspacing": 0.6}
    handles, labels = [Line2D([], [], **pen) for pen in pens], [*map(drawable, texts)]
    key = axes.legend(handles, labels, loc="upper left", fontsize="small", **tight | options)
    key.set_in_layout(False)
