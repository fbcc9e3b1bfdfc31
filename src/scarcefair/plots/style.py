"""How figures look, and the colour and marker of each method."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import seaborn as sns

from scarcefair.errors import InputError

FLOOR: dict[str, Any] = {"facecolor": "none", "edgecolor": "#a0a0a0", "hatch": "//////"}
FLOOR |= {"linewidth": 0.5, "zorder": 0.6}
"""The noise floor is hatched, so as not to be taken for a band."""

RING: dict[str, Any] = {"marker": "o", "fillstyle": "none", "markersize": 7.5, "color": "#777777"}
RING |= {"linestyle": "none"}
"""Drawn round the marker of a constant predictor."""

# From the colour-blind-safe palettes of Okabe and Ito, and of Paul Tol. Batch and stream methods
# never meet in a figure, so they share colours by role: baseline, paper's rule, our default.
_KNOWN = {
    "constant": ("#999999", "x"),
    "unconstrained": ("#333333", "o"),
    "chzhen": ("#0072b2", "s"),
    "chzhen_blind": ("#56b4e9", "D"),
    "calibrated": ("#d55e00", "^"),
    "hardt": ("#009e73", "v"),
    "donini": ("#e69f00", "P"),
    "zafar": ("#cc79a7", "X"),
    "pseudo_label": ("#999933", "<"),
    "fairlearn_threshold": ("#882255", ">"),
    "fairlearn_reduction": ("#aa4499", "8"),
    "oxonfair": ("#332288", "p"),
    "error_parity": ("#44aa99", "h"),
    "supervised": ("#009e73", "P"),
    "pu": ("#333333", "v"),
    "fopu": ("#0072b2", "o"),
    "fopu_oracle": ("#56b4e9", "s"),
    "stream_threshold": ("#d55e00", "D"),
}
# For any other method, by a hash of its name. The two lengths share no factor, so all pairs occur.
_OTHER_COLOURS = ("#ee3377", "#117733", "#997700", "#663333", "#cc6677")
_OTHER_MARKERS = ("*", "d", (4, 1, 0), (6, 1, 0), (4, 1, 45), (3, 1, 0), (3, 1, 60))
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2.5, 2.5)))
_GUIDE_DASHES = ((0, (1, 1.5)), (0, (6, 2)), (0, (6, 2, 1, 2)))
_FILLS = ("full", "left", "bottom", "right", "top")

_SETTINGS = {
    # It comes with matplotlib, so every machine draws the same. An SVG viewer may lack it.
    "font.sans-serif": ["DejaVu Sans", "sans-serif"],
    "svg.fonttype": "none",
    "font.size": 7.5,
    "axes.titlesize": "medium",
    "axes.titlepad": 4,
    "axes.labelpad": 2,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.8,
    "lines.markeredgewidth": 0.7,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # conferences refuse the default, Type 3
    "axes.edgecolor": "#444444",
    **{f"{axis}tick.labelsize": 6.8 for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}
# No style may turn a name into mathematics, or make the same figure differ from run to run.
_FIXED = {"text.parse_math": False, "text.usetex": False, "svg.hashsalt": "scarcefair"}


@dataclass(frozen=True)
class Look:
    color: Any
    marker: Any
    linestyle: Any
    fillstyle: str


def look_of(method: str, shade: int = 0, n_shades: int = 1, dashes: int = 0) -> Look:
    """Return a method's colour and marker, which depend on its name alone.

    Its variants in one figure take shades of that colour, and differ in dashes and fill.
    """
    code = zlib.crc32(method.encode())
    colour: Any
    colour, marker = _KNOWN.get(method) or (
        _OTHER_COLOURS[code % len(_OTHER_COLOURS)],
        _OTHER_MARKERS[code % len(_OTHER_MARKERS)],
    )
    if n_shades > 1:
        dark, light = (sns.blend_palette([colour, end], 3)[1] for end in ("black", "white"))
        colour = sns.blend_palette([dark, colour, light][n_shades < 3 :], n_shades)[shade]
    return Look(colour, marker, _DASHES[dashes % len(_DASHES)], _FILLS[dashes % len(_FILLS)])


def guide_look(index: int) -> Look:
    """Return the look of a claimed slope."""
    return Look("#cc3311", "none", _GUIDE_DASHES[index % len(_GUIDE_DASHES)], "full")


@contextmanager
def styled(style: str | None) -> Iterator[None]:
    """Apply our settings, then a matplotlib style by name or path, and restore the caller's."""
    with matplotlib.style.context([sns.axes_style("whitegrid"), _SETTINGS], after_reset=True):
        try:
            matplotlib.style.use([*([style] if style else []), _FIXED])
        except OSError as error:
            known = ", ".join(matplotlib.style.available)
            message = f"{style!r} is neither a style file nor one of: {known}."
            raise InputError(message) from error
        yield
