"""Linear and logarithmic axes with few, short tick labels."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

Name = Literal["x", "y"]

_MOST_TICKS = 5
_INCHES_A_LABEL = 0.36


def linear_scale(axes: Axes, name: Name, *, from_zero: bool, headroom: float = 0) -> None:
    axis = getattr(axes, f"{name}axis")
    inches = axes.bbox.width / axes.figure.dpi
    n_bins = 5 if name == "y" else min(5, max(2, int(inches / _INCHES_A_LABEL)))
    axis.set_major_locator(MaxNLocator(n_bins, steps=[1, 2, 5, 10], min_n_ticks=n_bins // 2 + 1))
    low, high = getattr(axes, f"get_{name}lim")()
    low = 0 if from_zero else low
    axes.set(**{f"{name}lim": (low, high + headroom * (high - low))})
    if high >= 1000:
        axis.set_major_formatter(FuncFormatter(_short))


def log_scale(plots: Sequence[Axes], name: Name, *, swept: bool, headroom: float = 0) -> None:
    """Fit the axis that some plots share to their lines. If it is swept, zero stands at its left.

    Bands are left out of the fit, since one that reaches zero has no end on such an axis.
    """
    axes = plots[0]
    lines = (line for plot in plots for line in plot.lines)
    drawn = [
        line.get_xydata()[:, "xy".index(name)]  # type: ignore[index]
        for line in lines
        if name == "y" or line.get_transform() is line.axes.transData  # type: ignore[union-attr]
    ]
    values = np.unique(np.concatenate([[], *drawn]))
    positive = [float(value) for value in values if 0 < value < math.inf]
    if not positive:
        axes.set(**{f"{name}ticks": []})
        return
    decades = max(math.log10(positive[-1] / positive[0]), 0.3)
    margin = 10 ** (decades * (0.05 if swept else 0.12))
    low, high = positive[0] / margin, positive[-1] * margin * 10 ** (decades * headroom)
    at_values = swept and len(positive) <= _MOST_TICKS and _evenly_spread(positive)
    ticks = positive if at_values else _log_ticks(low, high)
    if swept and 0 in values:
        axes.set_xscale("symlog", linthresh=positive[0], linscale=max(0.3, decades / 4))
        low, ticks = -0.2 * positive[0], [0, *ticks]
    else:
        axes.set(**{f"{name}lim": (low, high)})  # first, or a band below zero sets off a warning
        axes.set(**{f"{name}scale": "log"})
    axes.set(**{f"{name}lim": (low, high)})
    axis = getattr(axes, f"{name}axis")
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_rounded))


def _log_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 1.5, 2, 3, 4, 5, 6, 8), (1, 2, 5), (1, 3), (1,)):
        candidates = (step * 10.0**decade for decade in decades for step in steps)
        ticks = [tick for tick in candidates if low <= tick <= high]
        if len(ticks) <= _MOST_TICKS:
            return ticks if len(ticks) > 1 else [low, high]
    return ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]


def _evenly_spread(values: Sequence[float]) -> bool:
    gaps = [math.log(b / a) for a, b in pairwise(values)]
    return all(gap >= sum(gaps) / 6 for gap in gaps)


def _rounded(value: float, _: object = None) -> str:
    return _short(float(f"{value:.{2 if value >= 1000 else 3}g}"))


def _short(value: float, _: object = None) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    text = f"{value:.0e}" if 0 < abs(value) < 0.001 else f"{value:g}"
    return text.replace("e-0", "e-").replace("-", "\N{MINUS SIGN}")
