"""Linear and logarithmic axes with few, short tick labels."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

_MOST_TICKS = 5


def set_scale(
    axes: Axes,
    name: Literal["x", "y"],
    values: Sequence[float],
    *,
    log: bool,
    from_zero: bool = False,
    ticks_at_values: bool = True,
) -> None:
    """Scale an axis to the values drawn on it. On a logarithmic one, zero stands at the left."""
    axis = axes.xaxis if name == "x" else axes.yaxis
    positive = sorted({value for value in values if 0 < value < math.inf})
    swept = name == "x" and ticks_at_values
    axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))
    if log and positive:
        ticks = _log_ticks(positive[0], positive[-1])
        if swept and len(positive) <= _MOST_TICKS and _evenly_spread(positive):
            ticks = positive
        if swept and 0 in values:
            width = max(0.3, math.log10(positive[-1] / positive[0]) / 4)
            axes.set_xscale("symlog", linthresh=positive[0], linscale=width)
            ticks = [0, *(tick for tick in ticks if tick >= positive[0] * 0.9)]
        else:
            axes.set(**{f"{name}scale": "log"})
            ticks = ticks if ticks is positive else _log_ticks(*axis.get_view_interval())
        axis.set_major_locator(FixedLocator(ticks))
        axis.set_minor_locator(NullLocator())
    elif from_zero:
        axes.set(**{f"{name}lim": (0, None)})
    if (log and positive) or max(positive, default=0) >= 1000:
        axis.set_major_formatter(FuncFormatter(_rounded if log else _short))


def _log_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 1.5, 2, 3, 4, 5, 6, 8), (1, 2, 5), (1, 3), (1,)):
        candidates = (step * 10.0**decade for decade in decades for step in steps)
        ticks = [tick for tick in candidates if low * 0.99 <= tick <= high * 1.01]
        if len(ticks) <= _MOST_TICKS:
            return ticks if len(ticks) > 1 else sorted({low, high})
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
    return f"{value:g}".replace("e-0", "e-").replace("-", "\N{MINUS SIGN}")
