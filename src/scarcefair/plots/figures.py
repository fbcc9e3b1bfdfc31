"""A whole figure: its grid of plots, legend and caption, as PNG, PDF and SVG."""

import io
import math
import textwrap
from dataclasses import asdict, dataclass, replace
from typing import Any

import matplotlib.figure
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from PIL import Image

from scarcefair.plots import kinds
from scarcefair.plots.series import Contents, Panel
from scarcefair.plots.style import FLOOR_COLOUR
from scarcefair.results import wording
from scarcefair.results.arms import StudyRuns
from scarcefair.results.cells import Cell, noise_floor
from scarcefair.results.layout import Figure
from scarcefair.results.statistics import mean_of
from scarcefair.results.view import Header

_KINDS = {
    "sweep": kinds.sweep,
    "scaling": kinds.scaling,
    "frontier": kinds.frontier,
    "dots": kinds.dots,
}
# Dates would make the same figure differ from run to run.
_METADATA: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_COLUMN_WIDTH, _PAGE_WIDTH = 3.3, 6.75


@dataclass(frozen=True)
class Drawing:
    name: str
    title: str
    notes: list[str]
    width: float
    """In inches."""
    files: dict[str, bytes]
    """By suffix."""


def drawing_of(figure: Figure, runs: StudyRuns, header: Header) -> Drawing | None:
    """Draw a figure in the current style, or return None if it would be empty."""
    arms, _ = runs.select(figure)
    if not any(mean_of(arm.values(metric)).seeds for arm in arms for metric in figure.metrics):
        return None
    contents = Contents(figure, arms)
    canvas = compose(contents, wording.origin(header, arms, [runs.study.name]))
    notes = [figure.note, *wording.small_print(contents.arrangement)]
    files = {suffix: _saved(canvas, suffix) for suffix in ("png", "pdf", "svg")}
    name = f"{runs.study.name}-{figure.name}"
    return Drawing(name, figure.title, [*filter(None, notes)], canvas.get_figwidth(), files)


def compose(contents: Contents, origin: str) -> matplotlib.figure.Figure:
    """Lay the plots out by arithmetic, in inches: a layout engine would double the time."""
    figure, slots = contents.figure, _slots(contents)
    n_rows, n_columns = (1 + max(slot[index] for slot in slots) for index in (0, 1))
    is_dots = figure.kind == "dots"
    size = matplotlib.rcParams["font.size"]
    line, letter = 1.3 * size / 72, 0.58 * size / 72

    width = _COLUMN_WIDTH if n_columns == 1 else _PAGE_WIDTH
    side_labels = [textwrap.fill(row, 32) for row in kinds.dot_rows(contents)] if is_dots else []
    left = 0.9 * letter * max(map(len, "\n".join(side_labels).split("\n"))) if is_dots else line
    gutter = 2 * letter if is_dots else 6 * letter + line * (len(contents.panels) == 1)
    plot_width = (width - left - 2 * letter) / n_columns - gutter
    plot_height = min(1.75, max(1.1, 0.75 * plot_width))
    if is_dots:
        per_row = 0.55 * len(contents.legend) + 0.5 if contents.positions else 1.15
        plot_height = line * max(per_row, *(row.count("\n") + 1.15 for row in side_labels))
        plot_height *= len(side_labels)
    titles = {
        p.title: textwrap.fill(p.title, int(plot_width / letter) + 4) for p in contents.panels
    }
    title_height = line * (0.4 + max(len(title.splitlines()) for title in titles.values()))

    handles = _legend(contents)
    entry_width = letter * (8 + max(map(len, handles), default=0))
    legend_columns = max(1, min(len(handles), int(width / entry_width)))
    heading = textwrap.fill(figure.title, int(width / letter / 1.25))
    footer = textwrap.fill(_footer(contents, origin), int(width / letter / 0.76))
    above = line * (1.15 * len(heading.splitlines()) + 0.8)
    above_plots = above + line * (1.15 * math.ceil(len(handles) / legend_columns) + 0.2)
    pitch = title_height + plot_height + 2.7 * line
    height = above_plots + n_rows * pitch + line * (0.85 * len(footer.splitlines()) + 0.5)

    canvas = matplotlib.figure.Figure((width, height))
    canvas.text(0.5, 1 - 0.05 / height, heading, ha="center", va="top", weight="bold")
    canvas.text(0.01, 0.04 / height, footer, va="bottom", size=0.8 * size, color="#555555")
    if handles:
        anchor: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, 1 - above / height),
        }
        compact: dict[str, Any] = {
            "borderpad": 0,
            "borderaxespad": 0,
            "labelspacing": 0.4,
            "handlelength": 2.6,
        }
        canvas.legend(handles.values(), handles, ncols=legend_columns, **anchor, **compact)
    for (row, column), (panel, metric) in slots.items():
        x = left + gutter + column * (gutter + plot_width)
        y = height - above_plots - row * pitch - title_height - plot_height
        axes = canvas.add_axes((x / width, y / height, plot_width / width, plot_height / height))
        _KINDS[figure.kind](axes, contents, panel, metric)
        # A fixed height for the title saves matplotlib from measuring every tick at each draw.
        axes.set_title(titles[panel.title], y=1)
        if is_dots and column == 0:
            axes.set_yticks(range(len(side_labels)), side_labels)
        _label(axes, contents, metric, named=column == 0 or len(contents.panels) == 1)
        axes.xaxis.set_label_coords(0.5, -1.35 * line / plot_height)
        axes.yaxis.set_label_coords(-5.6 * letter / plot_width, 0.5)
    return canvas


def _slots(contents: Contents) -> dict[tuple[int, int], tuple[Panel, str]]:
    """Give each panel a column, with its metrics one above another. A lone panel's lie in a row."""
    panels, metrics = contents.panels, contents.figure.metrics
    if len(panels) == 1:
        return {divmod(index, 4): (panels[0], metric) for index, metric in enumerate(metrics)}
    n_columns = math.ceil(contents.period / math.ceil(contents.period / 4))
    if len(panels) <= 4:
        n_columns = len(panels)
    return {
        (index // n_columns * len(metrics) + row, index % n_columns): (panel, metric)
        for index, panel in enumerate(panels)
        for row, metric in enumerate(metrics)
    }


def _label(axes: Axes, contents: Contents, metric: str, *, named: bool) -> None:
    if contents.figure.kind == "dots":
        axes.set_xlabel(contents.heading(metric))
        return
    axes.set_xlabel(contents.heading(contents.figure.x or ""))
    if named:
        axes.set_ylabel(contents.heading(metric))


def _legend(contents: Contents) -> dict[str, Artist]:
    figure = contents.figure
    looks = contents.legend if figure.kind != "dots" or contents.positions else {}
    if figure.kind == "dots" or (figure.kind == "frontier" and not figure.along):
        looks = {label: replace(look, linestyle="none") for label, look in looks.items()}
    handles: dict[str, Artist] = {
        label: Line2D([], [], **asdict(look))
        for label, look in (looks | kinds.guides(contents)).items()
    }
    cells = [cell for panel in contents.panels for same in panel.cells.values() for cell in same]
    floored = [figure.x or ""] if figure.kind == "frontier" else figure.metrics
    on_linear_axis = figure.kind != "scaling" and not figure.log_y
    if on_linear_axis and any(noise_floor(cells, metric) for metric in floored):
        handles["noise floor"] = Patch(color=FLOOR_COLOUR)
    if any(cell.collapsed for cell in cells):
        handles["constant predictor"] = Line2D([], [], **kinds.RING)
    return handles


def _footer(contents: Contents, origin: str) -> str:
    figure, runs = contents.figure, Cell(contents.arrangement.arms)
    parts = [origin, "Means with 95% intervals." if runs.seeds > 1 else ""]
    if figure.pool:
        parts.append(f"Averaged over {' and '.join(figure.pool)}.")
    if figure.kind == "scaling":
        start = f", fitted from {figure.fit_from:g} on" if figure.fit_from else ""
        parts.append(f"In each plot: the exponents{start}. Only positive values count.")
    if figure.along:
        parts.append(f"Paths follow {contents.heading(figure.along).lower()} to the value shown.")
    if wording.losses(runs.arms):
        parts.append("Some runs gave no result: see the tables.")
    return " ".join([*filter(None, parts), *wording.legend(contents.legend)])


def _saved(canvas: matplotlib.figure.Figure, suffix: str) -> bytes:
    buffer = io.BytesIO()
    if suffix == "png":
        # A palette makes the file a third of the size, and the eye cannot tell.
        canvas.savefig(buffer, format="tiff")
        image = Image.open(buffer).convert("RGB")
        buffer = io.BytesIO()
        palette = image.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        palette.save(buffer, format="png", dpi=image.info["dpi"])
    else:
        canvas.savefig(buffer, format=suffix, metadata=_METADATA[suffix])
    return buffer.getvalue()
