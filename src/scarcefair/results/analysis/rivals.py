"""Finding the runs that a cell is compared with."""

from collections.abc import Sequence
from typing import Any

from scarcefair.results.analysis.arms import Arm
from scarcefair.results.analysis.cells import Cell, grouped
from scarcefair.results.analysis.runs import GAPS, PARTS
from scarcefair.results.analysis.statistics import mean_of, paired
from scarcefair.results.storage.layout import Where

_HIGHER_IS_BETTER = ("accuracy", "f1", "tpr")


def loss_sign(metric: str) -> int:
    """Return the factor that makes lower mean better."""
    return -1 if metric in _HIGHER_IS_BETTER else 1


class Rival:
    """The same runs as some others, but for the values in `changes`."""

    def __init__(self, arms: Sequence[Arm], changes: Where) -> None:
        self.changes = changes
        changed_parts = [p for p in PARTS for column in changes if _part_of(column) == p]
        renamed = [f"{part}_name" for part in PARTS if part in changes]
        factors = {name for arm in arms for name in arm.factors} - {*changes, *renamed}
        # A changed part keeps each of its other settings if it can: it may not even have them.
        self._kept_if_possible = sorted(
            name for name in factors if "." in name and _part_of(name) in changed_parts
        )
        self._kept = sorted(factors.difference(self._kept_if_possible))
        self._candidates = grouped((arm for arm in arms if arm.matches(changes)), self._key)

    def cells(self, subject: Cell) -> list[Cell]:
        """Return each variant of the rival that has a counterpart for all of the subject's arms."""
        counterparts = [self._counterparts(arm) for arm in subject.arms]
        if all(len(arms) == 1 for arms in counterparts):
            return [Cell([arms[0] for arms in counterparts])]
        columns = [*self.changes, *self._kept_if_possible]
        variants = grouped(
            (arm for arms in counterparts for arm in arms), lambda a: tuple(map(a.get, columns))
        )
        return [Cell(arms) for arms in variants.values() if len(arms) == len(subject.arms)]

    def _counterparts(self, subject: Arm) -> list[Arm]:
        arms = [arm for arm in self._candidates.get(self._key(subject), []) if arm is not subject]
        for name in self._kept_if_possible:
            if name in subject.factors:
                arms = [arm for arm in arms if arm.get(name) == subject.get(name)] or arms
        return arms

    def _key(self, arm: Arm) -> tuple[Any, ...]:
        return tuple(map(arm.get, self._kept))


def best_rival(subject: Cell, rivals: Sequence[Rival], metric: str) -> Cell | None:
    """Return the rival with the best mean on the subject's seeds. A constant one comes last."""
    own = subject.values(metric)

    def standing(cell: Cell) -> tuple[bool, bool, float]:
        mean = mean_of(paired(own, cell.values(metric))[1])
        return mean.seeds == 0, metric in GAPS and cell.collapsed, loss_sign(metric) * mean.value

    return min((c for rival in rivals for c in rival.cells(subject)), key=standing, default=None)


def _part_of(column: str) -> str:
    return column.partition(".")[0].removesuffix("_name")
