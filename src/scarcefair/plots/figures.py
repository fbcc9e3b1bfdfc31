"""A figure of a layout as PNG, PDF and SVG."""

import io
import re
from dataclasses import dataclass

import matplotlib.figure
from PIL import Image

from scarcefair.plots.canvas import compose
from scarcefair.plots.series import Contents
from scarcefair.results.analysis.arms import StudyRuns
from scarcefair.results.analysis.cells import Cell
from scarcefair.results.rendering import wording
from scarcefair.results.storage.layout import Figure
from scarcefair.results.storage.view import Header

_SVG_PADDING = re.compile(rb'(?<=\n) +(?=<)| transform="rotate\(-0 [^"<>]*"(?=[^<>]*>)')
"""Indents, and rotations by nothing: a fifth of the file."""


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
    if not (metrics := [metric for metric in figure.metrics if Cell(arms).has(metric)]):
        return None
    contents = Contents(figure.model_copy(update={"metrics": metrics}), arms)
    canvas = compose(contents, wording.origin(header, arms, [runs.study.name]))
    notes = [figure.note, *wording.small_print(contents.arrangement)]
    files = {
        "png": _png(canvas),
        "pdf": _undated(canvas, "pdf", "CreationDate"),
        "svg": _SVG_PADDING.sub(b"", _undated(canvas, "svg", "Date")),
    }
    name = f"{runs.study.name}-{figure.name}"
    return Drawing(name, figure.title, [*filter(None, notes)], canvas.get_figwidth(), files)


def _png(canvas: matplotlib.figure.Figure) -> bytes:
    """Return the figure with a palette, at a third of the size of matplotlib's own PNG."""
    pixels, file = io.BytesIO(), io.BytesIO()
    canvas.savefig(pixels, format="tiff")
    image = Image.open(pixels)
    palette = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    palette.save(file, format="png", dpi=image.info["dpi"], optimize=True)
    return file.getvalue()


def _undated(canvas: matplotlib.figure.Figure, suffix: str, date_field: str) -> bytes:
    """Return the figure without its date, which would make it differ from run to run."""
    file = io.BytesIO()
    canvas.savefig(file, format=suffix, metadata={date_field: None})
    return file.getvalue()
