"""A cell: the runs behind one number of a table, a figure or a claim."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from scarcefair.arrays import Floats
from scarcefair.results.analysis.arms import Arm
from scarcefair.results.analysis.runs import FLOORS
from scarcefair.results.analysis.statistics import exponents

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

MOST_CONSTANT_SHARE = 0.1
"""With more of its runs predicting one class, a cell's small gap is no achievement."""


@dataclass(frozen=True, eq=False)
class Cell:
    """One arm, or several that the layout pools."""

    arms: Sequence[Arm]

    def values(self, metric: str) -> Floats:
        """Return the mean for each seed. One that lacks an arm is NaN, or the mix would vary."""
        pooled: Floats = np.mean([arm.values(metric) for arm in self.arms], axis=0)
        return pooled

    def has(self, metric: str) -> bool:
        """Say whether any of its runs gave a value."""
        return any(np.isfinite(arm.values(metric)).any() for arm in self.arms)

    def any(self, flag: str) -> bool:
        return any(arm.get(flag) for arm in self.arms)

    @cached_property
    def seeds(self) -> int:
        """The number of seeds that were run, whatever came of them."""
        return len({position for arm in self.arms for position in arm.records})

    @cached_property
    def problems(self) -> Counter[tuple[str, str]]:
        return sum((arm.problems for arm in self.arms), Counter())

    @cached_property
    def constant_share(self) -> float:
        """The share of its good runs that predicted the same for every row."""
        flags = np.array([arm.values("constant") for arm in self.arms])
        return float(np.nansum(flags) / max(1, np.count_nonzero(~np.isnan(flags))))

    @property
    def collapsed(self) -> bool:
        return self.constant_share > MOST_CONSTANT_SHARE

    def along(self, x: str) -> dict[float, "Cell"]:
        """Split it by the numeric values of a column, in rising order."""
        points = grouped(self.arms, lambda arm: arm.get(x))
        return {at: Cell(points[at]) for at in sorted(filter(is_number, points))}

    def exponents(self, metric: str, x: str, fit_from: float) -> Floats:
        """Return each seed's log-log slope of a metric in `x`."""
        points = {at: cell for at, cell in self.along(x).items() if at >= fit_from}
        if not points:
            return self.values(metric) * np.nan
        y = np.array([cell.values(metric) for cell in points.values()])
        return exponents(np.array(list(points), dtype=float), y)


def noise_floor(cells: Iterable[Cell], metric: str) -> float | None:
    """Return the gap that an exactly fair rule would show, on average over the cells' runs.

    A constant predictor's is zero, and says nothing of the others'.
    """
    if metric not in FLOORS:
        return None
    floors = np.array([arm.values(FLOORS[metric]) for cell in cells for arm in cell.arms])
    return float(floors[floors > 0].mean()) if np.any(floors > 0) else None


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
