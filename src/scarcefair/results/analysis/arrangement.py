"""Sorting arms into the cells of a layout, so that nothing is averaged unless it says so."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

from scarcefair.results.analysis.arms import COUNTS, Arm, parse_spec
from scarcefair.results.analysis.cells import Cell, grouped, is_number
from scarcefair.results.analysis.runs import PARTS, as_cell
from scarcefair.spec import Spec


class Arrangement:
    """How to name and sort some arms, given the columns that a layout places and pools.

    A dataset, base or method goes by its name and only those settings that tell it from another in
    the same place. `unshown` states the rest.
    """

    def __init__(self, arms: Sequence[Arm], placed: Sequence[str], pool: Sequence[str]) -> None:
        self.arms = arms
        self.pool = pool
        self._taken = {*placed, *pool}
        self._taken |= {name.removeprefix("n_") for name in COUNTS if name in self._taken}
        self._telling: dict[str, set[str]] = defaultdict(set)
        self._labels: dict[tuple[str, str], str] = {}
        self._ranks: dict[str, dict[Any, int]] = {}
        self.unplaced: list[str] = []
        """The columns that vary and still need a place."""

        for part in PARTS:
            named = {part, f"{part}_name"} & self._taken
            if not named and len({arm.get(f"{part}_name") for arm in arms}) > 1:
                self.unplaced.append(part)
        self._split_until_apart([name for name in self._taken if name not in PARTS])

    @cached_property
    def all_blind(self) -> bool:
        return all(arm.get("blind") for arm in self.arms)

    @property
    def unplaced_inner(self) -> list[str]:
        """Those that belong side by side, as rows or lines."""
        return [column for column in self.unplaced if column in ("method", "group")]

    @property
    def unplaced_outer(self) -> list[str]:
        """Those that make panels."""
        return [column for column in self.unplaced if column not in self.unplaced_inner]

    def value(self, arm: Arm, column: str) -> Any:
        if column not in PARTS:
            return arm.get(column)
        key = (column, arm.get(column))
        if key not in self._labels:
            self._labels[key] = str(self._spec(arm, column, telling=True))
        return self._labels[key]

    def key(self, arm: Arm, columns: Sequence[str]) -> tuple[Any, ...]:
        return tuple(self.value(arm, column) for column in columns)

    def split(self, arms: Iterable[Arm], columns: Sequence[str]) -> dict[tuple[Any, ...], Cell]:
        """Return a cell for each combination of the columns, in order."""
        cells = grouped(arms, lambda arm: self.key(arm, columns))
        return {key: Cell(cells[key]) for key in sorted(cells, key=self.order(columns))}

    def order(self, columns: Sequence[str]) -> Callable[[Sequence[Any]], list[tuple[int, float]]]:
        """Return a sort key: none first, then numbers rising, then words in the study's order."""
        for column in set(columns) - self._ranks.keys():
            self._ranks[column] = _ranks(self.value(arm, column) for arm in self.arms)
        ranks = [self._ranks[column] for column in columns]

        def position(value: Any, rank: dict[Any, int]) -> tuple[int, float]:
            if value is None:
                return 0, 0
            return (1, value) if is_number(value) else (2, rank.get(value, len(rank)))

        return lambda key: list(map(position, key, ranks))

    def values(self, column: str) -> list[Any]:
        return [value for (value,) in self.split(self.arms, [column])]

    def varying(self, columns: Sequence[str]) -> list[str]:
        return [column for column in columns if len(self.values(column)) > 1]

    def unshown(self) -> list[str]:
        """State the conditions, tuning grids and other settings that no heading shows."""
        shown = self._taken | set(self.unplaced)
        stated: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for arm in self.arms:
            for name, value in arm.factors.items():
                if _is_condition(name) and name not in shown and value not in (None, ""):
                    stated[name][f"{name} = {value}"].add(self.value(arm, "dataset"))
            for part in PARTS:
                spec = self._spec(arm, part, telling=False)
                text = "" if {part, f"{part}_name"} & shown else f"{part} = {spec.name}"
                text = str(spec) if spec.settings else text
                stated[f"{part} {spec.name}"][text].add(self.value(arm, "dataset"))
        return [
            text if on == set().union(*texts.values()) else f"{text} on {', '.join(sorted(on))}"
            for texts in stated.values()
            for text, on in texts.items()
            if text
        ]

    def _split_until_apart(self, columns: list[str]) -> None:
        """Find what tells apart the arms that share a place, from the outside in.

        Methods side by side must have had the same data and conditions, so those two are settled
        without regard to the method.
        """
        factors = list(dict.fromkeys(name for arm in self.arms for name in arm.factors))
        of_dataset = ["dataset_name", *(c for c in columns if c.startswith("dataset."))]
        self._split_by_settings(_refined([self.arms], of_dataset), "dataset", factors)
        outer = ["dataset", "base_name", *(c for c in columns if not c.startswith("method"))]
        together = _refined([self.arms], outer)
        for name in filter(_is_condition, factors):
            if any(_varies(group, name) for group in together):
                self.unplaced.append(name)
                together = _refined(together, [name])
        together = _refined(together, ["method_name", *columns])
        together = self._split_by_settings(together, "base", factors)
        self._split_by_settings(together, "method", factors)

    def _split_by_settings(
        self, together: list[list[Arm]], part: str, factors: list[str]
    ) -> list[list[Arm]]:
        settings = [name for name in factors if name.startswith(f"{part}.")]
        # A tuning grid goes into a label only where the plain settings do not suffice.
        for grids_too in (False, True):
            groups, together = together, []
            for group in groups:
                telling = [
                    name
                    for name in settings
                    if _varies(group, name)
                    and (grids_too or not any(_is_grid(arm.get(name)) for arm in group))
                ]
                if telling and part not in (*self._taken, *self.unplaced):
                    self.unplaced.append(part)
                self._telling[group[0].get(f"{part}_name")].update(telling)
                together += _refined([group], telling)
        return together

    def _spec(self, arm: Arm, part: str, *, telling: bool) -> Spec:
        """Return a part with the settings that its label shows, or with those that it leaves."""
        name = arm.get(f"{part}_name")
        given = parse_spec(arm.get(part)).settings if arm.get(part) != name else {}
        if not telling:
            every = getattr(next(iter(arm.records.values())), part).settings
            given = {key: value for key, value in every.items() if _is_grid(value)} | dict(given)
        settings = {
            key: value
            for key, value in given.items()
            if (column := f"{part}.{key}") not in self._taken
            and (column in self._telling[name]) == telling
        }
        return Spec(name, settings)


def _ranks(values: Iterable[Any]) -> dict[Any, int]:
    """Rank each value just after the one that it first followed.

    A method that the first base cannot take thus keeps its place in the study's list.
    """
    ordered: list[Any] = []
    place = 0
    for value, _ in groupby(values):
        if value not in ordered:
            ordered.insert(place, value)
        place = ordered.index(value) + 1
    return {value: rank for rank, value in enumerate(ordered)}


def _refined(groups: Iterable[Sequence[Arm]], columns: Sequence[str]) -> list[list[Arm]]:
    """Split each group by the columns, and keep the parts that still hold several arms."""
    parts = (grouped(group, lambda arm: tuple(map(arm.get, columns))) for group in groups)
    return [part for split in parts for part in split.values() if len(part) > 1]


def _varies(arms: Sequence[Arm], column: str) -> bool:
    return len({arm.get(column) for arm in arms}) > 1


def _is_condition(factor: str) -> bool:
    return "." not in factor and factor.removesuffix("_name") not in PARTS


def _is_grid(value: object) -> bool:
    return str(as_cell(value)).startswith("[")
