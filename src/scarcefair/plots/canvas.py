"""A figure's grid of plots, with its title, legend and small print."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from scarcefair.plots import kinds
from scarcefair.plots.scales import Name, linear_scale, log_scale
from scarcefair.plots.series import Contents, Panel
from scarcefair.plots.style import FLOOR, RING
from scarcefair.results.analysis.cells import Cell, grouped, noise_floor
from scarcefair.results.analysis.runs import GAPS
from scarcefair.results.rendering import wording

_COLUMN_WIDTH, _PAGE_WIDTH = 3.3, 6.75
_MOST_COLUMNS = 4


@dataclass(frozen=True)
class _Slot:
    row: int
    column: int
    panel: Panel
    metric: str


def compose(contents: Contents, origin: str) -> Canvas:
    """Lay the plots out by arithmetic, in inches: a layout engine would double the time."""
    figure, slots = contents.figure, _slots(contents)
    n_columns = 1 + max(slot.column for slot in slots)
    is_dots, is_lone = figure.kind == "dots", len(contents.panels) == 1
    size = matplotlib.rcParams["font.size"]
    line, letter = 1.3 * size / 72, 0.56 * size / 72

    width = _COLUMN_WIDTH if n_columns == 1 else _PAGE_WIDTH
    side = [_wrapped(row, 32) for row in contents.rows] if is_dots else []
    left = letter * max(map(len, "\n".join(side).split("\n"))) if is_dots else line * (not is_lone)
    width += left if is_dots and n_columns == 1 and left > 1 else 0
    gutter = 4.5 * letter if is_dots else 7 * letter + 1.6 * line * is_lone
    plot_width = (width - left - 2 * letter) / n_columns - gutter
    plot_height = min(1.6, max(1.1, 0.72 * plot_width))
    if is_dots:
        per_row = 0.5 * len(contents.legend) + 0.4 if contents.places else 0
        plot_height = line * len(side) * max(per_row, *(row.count("\n") + 1.2 for row in side))
    fitting = int((plot_width + gutter / 2) / letter)
    titles = {panel.title: _wrapped(panel.title, fitting) for panel in contents.panels}
    title_height = line * (0.3 + max(len(title.splitlines()) for title in titles.values()))

    handles = _legend(contents)
    entry_width = letter * (7 + max(map(len, handles), default=0))
    legend_columns = max(1, min(len(handles), int(width / entry_width)))
    heading = textwrap.fill(figure.title, int(width / letter / 1.15))
    footer = textwrap.fill(_footer(contents, origin), int(width / letter / 0.78))
    legend_top = line * (1.15 * len(heading.splitlines()) + 0.8)
    bottom = legend_top + line * (1.15 * math.ceil(len(handles) / legend_columns) + 0.2)

    # A panel's metrics are stacked under one title and, where they share it, over one x label.
    stack = 1 if is_lone else len(figure.metrics)
    titled = {row: row % stack == 0 for row in sorted({slot.row for slot in slots})}
    labeled = {row: is_dots or row % stack == stack - 1 for row in titled}
    bottoms = {}
    for row in titled:
        bottoms[row] = bottom + title_height * titled[row] + plot_height
        bottom = bottoms[row] + line * (2.8 if labeled[row] else 1.8)
    height = bottom + line * (0.85 * len(footer.splitlines()) + 0.3)

    canvas = Canvas((width, height))
    canvas.text(0.5, 1 - 0.05 / height, heading, ha="center", va="top", size=1.15 * size)
    canvas.text(0.01, 0.04 / height, footer, va="bottom", size=0.8 * size, color="#555555")
    if handles:
        placing: dict[str, Any] = {"bbox_to_anchor": (0.5, 1 - legend_top / height)}
        placing |= {"borderpad": 0, "borderaxespad": 0, "labelspacing": 0.4, "handlelength": 2.6}
        canvas.legend(
            handles.values(), handles, loc="upper center", ncols=legend_columns, **placing
        )
    plots = []
    for slot in slots:
        x, y = left + gutter + slot.column * (gutter + plot_width), height - bottoms[slot.row]
        axes = canvas.add_axes((x / width, y / height, plot_width / width, plot_height / height))
        getattr(kinds, figure.kind)(axes, contents, slot.panel, slot.metric)
        # Fixed places for the title and labels save measuring every tick at each draw.
        axes.set_title(titles[slot.panel.title] if titled[slot.row] else "", y=1)
        axes.xaxis.set_label_coords(0.5, -1.4 * line / plot_height)
        axes.yaxis.set_label_coords(-6.6 * letter / plot_width, 0.5)
        if labeled[slot.row]:
            axes.set_xlabel(contents.heading(slot.metric if is_dots else figure.x or ""))
        if is_dots and slot.column == 0:
            axes.set_yticks(range(len(side)), side)
        if not is_dots and (slot.column == 0 or is_lone):
            label = contents.heading(slot.metric)
            axes.set_ylabel(textwrap.fill(label, int(1.3 * plot_height / letter)))
        plots.append((axes, slot))
    for alike in grouped(plots, lambda plot: (plot[1].panel.datasets, plot[1].metric)).values():
        _share_scales([axes for axes, _ in alike], contents, alike[0][1].metric)
    return canvas


def _wrapped(name: str, width: int) -> str:
    """Wrap a name, before its bracket rather than within a word."""
    return name if len(name) <= width else textwrap.fill(name.replace("(", " ("), width)


def _slots(contents: Contents) -> list[_Slot]:
    """Give each panel a column, its metrics one above another. A lone panel's lie in a row."""
    panels, metrics = contents.panels, contents.figure.metrics
    if len(panels) == 1:
        return [_Slot(*divmod(i, _MOST_COLUMNS), panels[0], m) for i, m in enumerate(metrics)]
    most = 3 if contents.figure.kind == "frontier" else _MOST_COLUMNS  # points need more room
    run = len(panels) if len(panels) <= _MOST_COLUMNS else contents.period
    n_columns = math.ceil(run / math.ceil(run / most))
    return [
        _Slot(index // n_columns * len(metrics) + row, index % n_columns, panel, metric)
        for index, panel in enumerate(panels)
        for row, metric in enumerate(metrics)
    ]


def _share_scales(plots: Sequence[Axes], contents: Contents, metric: str) -> None:
    """Put the plots of one metric and dataset on the same scales, so that they can be compared."""
    figure, first = contents.figure, plots[0]
    shown: dict[Name, str] = {"x": figure.x or "", "y": metric}
    if figure.kind == "dots":
        shown = {"x": metric}
    for name, column in shown.items():
        for other in plots[1:]:
            getattr(other, f"share{name}")(first)
        first.autoscale(axis=name)
        swept = name == "x" and figure.kind in ("sweep", "scaling")
        headroom = 0.13 * _key_rows(contents) if name == "y" else 0
        if swept and not contents.is_numeric:
            first.set_xticks([*contents.places.values()], [*map(wording.plain, contents.places)])
        elif contents.log_x if name == "x" else contents.log_y:
            log_scale(plots, name, swept=swept, headroom=headroom)
        else:
            linear_scale(first, name, from_zero=column in GAPS, headroom=headroom)


def _key_rows(contents: Contents) -> int:
    """Count the lines of exponents or groups that each plot needs room for, above its data."""
    if contents.figure.kind == "scaling":
        return max(math.ceil(len(panel.series) / 2) for panel in contents.panels)
    return max(len(panel.groups) for panel in contents.panels)


def _legend(contents: Contents) -> dict[str, Artist]:
    figure = contents.figure
    looks = contents.legend if figure.kind != "dots" or contents.places else {}
    if figure.kind == "dots" or (figure.kind == "frontier" and not figure.along):
        looks = {label: replace(look, linestyle="none") for label, look in looks.items()}
    handles: dict[str, Artist] = {
        label: Line2D([], [], **asdict(look))
        for label, look in (looks | contents.guides).items()
        if label
    }
    cells = [cell for panel in contents.panels for same in panel.cells.values() for cell in same]
    floored = [figure.x or ""] if figure.kind == "frontier" else figure.metrics
    if not contents.log_y and any(noise_floor(cells, metric) for metric in floored):
        handles["noise floor"] = Patch(**FLOOR)
    if any(cell.collapsed for cell in cells):
        handles["constant predictor"] = Line2D([], [], **RING)
    return handles


def _footer(contents: Contents, origin: str) -> str:
    figure, runs = contents.figure, Cell(contents.arrangement.arms)
    parts = [origin, *(f"{p.title()}: {runs.arms[0].get(f'{p}_name')}." for p in contents.unnamed)]
    if runs.seeds > 1:
        parts.append("Means with 95% intervals.")
    if figure.pool:
        parts.append(f"Averaged over {' and '.join(figure.pool)}.")
    if figure.kind == "scaling":
        start = f" from {figure.fit_from:g} on" if figure.fit_from else ""
        parts.append(f"In each plot: the exponents, fitted to the positive values{start}.")
    if figure.along:
        parts.append(f"Paths follow {contents.heading(figure.along).lower()} to the value shown.")
    if contents.left_out:
        parts.append(
            f"Left out, as it only ever predicts one class: {', '.join(contents.left_out)}."
        )
    if wording.losses(runs.arms):
        parts.append("Some runs gave no result: see the report.")
    return " ".join([*parts, *wording.legend(contents.legend)])
