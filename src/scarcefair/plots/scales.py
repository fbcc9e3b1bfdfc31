"""Linear and logarithmic axes with few, short tick labels."""

from collections.abc import Collection
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator

AxisName = Literal["x", "y"]

_MOST_TICKS = 5


def linear_scale(axes: Axes, name: AxisName, *, from_zero: bool, headroom: float) -> None:
    axis = getattr(axes, f"{name}axis")
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    low, high = axis.get_view_interval()
    low = 0 if from_zero else low
    axes.set(**{f"{name}lim": (low, high + headroom * (high - low))})
    if high >= 1000:
        axis.set_major_formatter(EngFormatter(sep=""))


def log_scale(axes: Axes, name: AxisName, values: Collection[float], headroom: float) -> None:
    """Fit an axis to the values, and not to their bands, which may reach zero.

    A zero stands at the left, beside the logarithmic part.
    """
    positive = np.unique([value for value in values if 0 < value < np.inf])
    if not len(positive):
        axes.set(**{f"{name}ticks": []})
        return
    span = max(positive[-1] / positive[0], 2)
    low, high = positive[0] / span**0.1, positive[-1] * span ** (0.1 + headroom)
    # Few values that are well apart, as a sweep's often are, make the best ticks.
    is_spread = (
        len(positive) <= _MOST_TICKS and (np.diff(np.log(positive)) > np.log(span) / 6).all()
    )
    ticks = list(positive) if name == "x" and is_spread else _round_ticks(low, high)
    # The limits come first, or a band below zero sets off a warning.
    if name == "x" and 0 in values:
        axes.set_xlim(-0.2 * positive[0], high)
        axes.set_xscale("symlog", linthresh=positive[0], linscale=max(0.3, np.log10(span) / 4))
        ticks = [0, *ticks]
    else:
        axes.set(**{f"{name}lim": (low, high)})
        axes.set(**{f"{name}scale": "log"})
    axis = getattr(axes, f"{name}axis")
    axis.set_ticks(ticks, [_short(tick) for tick in ticks])
    axis.set_ticks([], minor=True)


def _round_ticks(low: float, high: float) -> list[float]:
    for steps in ((1, 1.5, 2, 3, 4, 5, 6, 8), (1, 2, 5), (1, 3), (1,)):
        candidates = LogLocator(subs=steps, numticks=1000).tick_values(low, high)
        ticks = [tick for tick in candidates if low <= tick <= high]
        if len(ticks) <= _MOST_TICKS:
            break
    return ticks[:: 1 + len(ticks) // (_MOST_TICKS + 1)] if len(ticks) > 1 else [low, high]


def _short(value: float) -> str:
    if value >= 1000:
        return EngFormatter(sep="")(float(f"{value:.2g}"))
    return f"{value:.3g}".replace("e-0", "e\N{MINUS SIGN}")
