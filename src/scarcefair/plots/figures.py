"""A figure of a layout as PNG, PDF and SVG."""

import io
from dataclasses import dataclass
from typing import Any

import matplotlib.figure
from PIL import Image

from scarcefair.plots.canvas import compose
from scarcefair.plots.series import Contents
from scarcefair.results import wording
from scarcefair.results.arms import StudyRuns
from scarcefair.results.layout import Figure
from scarcefair.results.statistics import mean_of
from scarcefair.results.view import Header

# Dates would make the same figure differ from run to run.
_METADATA: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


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
