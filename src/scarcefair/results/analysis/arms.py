"""A study's runs, gathered into arms: the runs that differ in nothing but the seed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from scarcefair.arrays import Floats
from scarcefair.errors import unknown_name
from scarcefair.metrics import Metrics
from scarcefair.results.analysis.runs import PARTS, as_cell, factors_of, measure
from scarcefair.results.storage.layout import DERIVED_COLUMNS, Selection, Where
from scarcefair.results.storage.record import Record
from scarcefair.results.storage.view import StudyView, View
from scarcefair.spec import Spec

GROUP_RATES = ("tpr", "fpr", "positive_rate")
COUNTS = ("n_labeled", "n_unlabeled")

parse_spec = cache(Spec.parse)


@dataclass(frozen=True, eq=False)
class Arm:
    factors: Mapping[str, Any]
    """Names, conditions and settings: what tells it from every other arm."""
    derived: Mapping[str, Any]
    """What follows from those: labels, row counts, `oracle` and `blind`."""
    records: Mapping[int, Record]
    """By position on the study's axis of seeds."""
    measured: Mapping[str, Floats]
    """Each measurement along that axis, so that any two arms are paired."""

    def get(self, column: str) -> Any:
        return self.derived[column] if column in self.derived else self.factors.get(column)

    def values(self, metric: str) -> Floats:
        return self.measured[metric] if metric in self.measured else self._nothing()

    def matches(self, where: Where) -> bool:
        return all(
            any(self._has(column, value) for value in (v if isinstance(v, list) else [v]))
            for column, v in where.items()
        )

    @cached_property
    def problems(self) -> Counter[tuple[str, str]]:
        """The number of runs that gave no result, by status and reason."""
        outcomes = (record.outcome for record in self.records.values())
        return Counter((o.status, o.reason) for o in outcomes if o.status != "ok")

    def by_group(self) -> Iterator["Arm"]:
        """Yield a copy for each group, which also has that group's rates."""
        groups = next(iter(self.records.values())).groups
        counts = np.zeros((len(self._nothing()), len(groups), 2, 2))
        for position, record in self.records.items():
            if record.outcome.status == "ok" and record.outcome.counts:
                counts[position] = record.outcome.counts
        rates = {name: getattr(Metrics(counts), name) for name in GROUP_RATES}
        for index, group in enumerate(groups):
            yield self._narrowed("group", group, {k: v[:, index] for k, v in rates.items()})

    def by_round(self) -> Iterator["Arm"]:
        """Yield a copy for each round, whose only metrics are the curves' values there."""
        rounds: dict[int, dict[str, Floats]] = defaultdict(lambda: defaultdict(self._nothing))
        for position, record in self.records.items():
            curves = record.outcome.curves if record.outcome.status == "ok" else {}
            for name, curve in curves.items():
                for at, value in zip(curves.get("round", ()), curve, strict=False):
                    rounds[int(at)][name][position] = value
        bare = replace(self, measured={"constant": self.measured["constant"]})
        for at in sorted(rounds):
            yield bare._narrowed("round", at, rounds[at])

    def _narrowed(self, column: str, value: Any, measured: Mapping[str, Floats]) -> "Arm":
        factors = {**self.factors, column: value}
        return replace(self, factors=factors, measured={**self.measured, **measured})

    def _nothing(self) -> Floats:
        return np.full_like(self.measured["constant"], np.nan)

    def _has(self, column: str, value: Any) -> bool:
        if column in PARTS:
            spec = parse_spec(str(value))
            return self.factors[f"{column}_name"] == spec.name and all(
                self.factors.get(f"{column}.{key}") == as_cell(setting)
                for key, setting in spec.settings.items()
            )
        lacks_setting = "." in column and column not in self.factors
        return lacks_setting or bool(self.get(column) == value)


@dataclass(frozen=True)
class StudyRuns:
    study: StudyView
    arms: Sequence[Arm]
    shown: Where
    """The reader's selection. It hides arms, but never a rival, which would change a verdict."""

    def select(self, item: Selection) -> tuple[list[Arm], list[Arm]]:
        """Return the arms that a table, figure or claim is about, and all its possible rivals."""
        for name in sorted(item.named_columns() - self._columns):
            if "." not in name:
                raise unknown_name(f"column of {self.study.name}", name, sorted(self._columns))
        arms: Iterable[Arm] = self.arms
        if "group" in item.named_columns() or item.named_metrics() & set(GROUP_RATES):
            arms = (part for arm in arms for part in arm.by_group())
        if "round" in item.named_columns():
            arms = (part for arm in arms for part in arm.by_round())
        everything = list(arms)
        chosen = [arm for arm in everything if arm.matches(item.where) and arm.matches(self.shown)]
        return chosen, everything

    def why_empty(self, item: Selection) -> str:
        """Say why there is nothing to show.

        An unknown setting or detail is no error, since its method may simply not have been run.
        """
        for name in sorted(item.named_columns() - self._columns):
            return str(unknown_name("setting", name, sorted(self._columns)))
        curves = (record.outcome.curves for arm in self.arms for record in arm.records.values())
        metrics = set(GROUP_RATES).union(self.arms[0].measured, *curves)
        for name in sorted(item.named_metrics() - metrics):
            return str(unknown_name("metric", name, sorted(metrics)))
        return "These results lack the runs that it needs."

    @cached_property
    def _columns(self) -> set[str]:
        return set(DERIVED_COLUMNS).union(*(arm.factors for arm in self.arms))


def studies_of(
    view: View,
    *,
    studies: Collection[str] | None = None,
    datasets: Collection[str] | None = None,
    methods: Collection[str] | None = None,
) -> list[StudyRuns]:
    """Gather the runs of each study that has any within the reader's selection."""
    shown: Where = {}
    for part, wanted in (("dataset", datasets), ("method", methods)):
        if wanted:
            known = {getattr(record, part).name for record in view.records.values()}
            for name in {parse_spec(text).name for text in wanted} - known:
                raise unknown_name(part, name, sorted(known))
            shown[part] = list(wanted)
    by_name = {study.name: study for study in view.header.studies}
    for name in set(studies or ()) - by_name.keys():
        raise unknown_name("study", name, by_name)
    gathered = (
        StudyRuns(study, _arms([view.records[key] for key in study.keys]), shown)
        for study in by_name.values()
        if not studies or study.name in studies
    )
    return [runs for runs in gathered if any(arm.matches(shown) for arm in runs.arms)]


def _arms(records: Sequence[Record]) -> list[Arm]:
    position = {seed: index for index, seed in enumerate(sorted({r.seed for r in records}))}
    rows_of = defaultdict(list)
    at_point = defaultdict(list)
    for row, record in enumerate(records):
        point = (record.dataset.label, repr(sorted(record.conditions.items())))
        rows_of[point, record.base.label, record.method.label].append(row)
        at_point[point].append(record.outcome)
    # Averaged over all methods, so that a point of a sweep has one place on the axis.
    counts = {
        point: {name: _rounded_mean([getattr(o, name) for o in outcomes]) for name in COUNTS}
        for point, outcomes in at_point.items()
    }

    columns = measure(records)
    table = np.array(list(columns.values()))
    arms = []
    for (point, _, _), rows in rows_of.items():
        members = {position[records[row].seed]: records[row] for row in rows}
        values = np.full((len(columns), len(position)), np.nan)
        values[:, [position[records[row].seed] for row in rows]] = table[:, rows]
        first = records[rows[0]]
        derived = {part: getattr(first, part).label for part in PARTS}
        derived |= counts[point] | {"oracle": first.oracle, "blind": first.blind}
        measured = dict(zip(columns, values, strict=True))
        arms.append(Arm(factors_of(first), derived, members, measured))
    return arms


def _rounded_mean(counts: Sequence[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return round(sum(known) / len(known)) if known else None
