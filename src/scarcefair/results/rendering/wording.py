"""How columns, numbers, marks and the origin of a result are put into words."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from scarcefair.results.analysis.arms import Arm
from scarcefair.results.analysis.arrangement import Arrangement
from scarcefair.results.analysis.cells import Cell, grouped, is_number
from scarcefair.results.analysis.runs import FLOORS, PARTS
from scarcefair.results.analysis.statistics import Estimate
from scarcefair.results.storage.view import Header

EMPTY = "—"
ORACLE, BLIND, CONSTANT, LOST = "†", "§", "‡", "*"

MARKS = {
    ORACLE: "An oracle: it reads hidden labels.",
    BLIND: "Predicts without the group.",
    CONSTANT: "Predicts one class for every row in some runs, which makes their gaps zero.",
    LOST: "Some runs gave no value. The number of valid seeds is in brackets.",
}

_HEADINGS = {
    "f1": "F1",
    "deo": "DEO",
    "eod": "EOd",
    "dp": "DP",
    "tpr": "TPR",
    "fpr": "FPR",
    "n_labeled": "Labeled rows",
    "n_unlabeled": "Unlabeled rows",
    **dict.fromkeys(FLOORS.values(), "Noise floor"),
}
_SELF_EXPLAINING = (*PARTS, *(f"{part}_name" for part in PARTS), "group")
_MOST_REASONS = 4


def heading(column: str) -> str:
    words = _short(column.removesuffix("_name"))
    return _HEADINGS.get(column, (words[:1].upper() + words[1:]).replace("Eod ", "EOd "))


def plain(value: Any) -> str:
    """Return a condition or a setting as text."""
    if is_number(value):
        return f"{value:,}" if isinstance(value, int) else f"{value:g}"
    return "" if value is None else str(value)


def describe(columns: Sequence[str], key: Sequence[Any]) -> str:
    """Name a combination, as `adult, forest, labeled = 200`."""
    return ", ".join(
        plain(value) if column in _SELF_EXPLAINING else f"{_short(column)} = {plain(value)}"
        for column, value in zip(columns, key, strict=True)
        if value is not None
    )


def describe_all(values: Mapping[str, Any]) -> str:
    return describe(list(values), list(values.values()))


def number(value: float, decimals: int | None = None, *, signed: bool = False) -> str:
    if math.isnan(value):
        return EMPTY
    sign = "\N{MINUS SIGN}" if value < 0 else "+" if signed else ""
    decimals = _decimals(value) if decimals is None else decimals
    return sign + ("∞" if math.isinf(value) else f"{abs(value):.{decimals}f}")


def half_width(estimate: Estimate, decimals: int | None = None) -> str:
    half = (estimate.high - estimate.low) / 2
    return "" if math.isnan(half) else f"± {number(half, decimals or _decimals(estimate.value))}"


def interval(estimate: Estimate, *, signed: bool = False) -> str:
    ends = (number(end, signed=signed) for end in (estimate.low, estimate.high))
    return "" if math.isnan(estimate.low) else f"[{', '.join(ends)}]"


def traits(cell: Cell, among: Arrangement | None = None) -> str:
    """Return a cell's marks as an oracle, and as blind unless all that it stands among are."""
    is_blind = cell.any("blind") and not (among and among.all_blind)
    return ORACLE * cell.any("oracle") + BLIND * is_blind


def marks(cell: Cell, among: Arrangement | None = None) -> str:
    return traits(cell, among) + CONSTANT * (cell.constant_share > 0)


def legend(texts: Iterable[str]) -> list[str]:
    """Explain the marks that occur in the texts."""
    used = "".join(texts)
    return [f"{mark} {meaning}" for mark, meaning in MARKS.items() if mark in used]


def small_print(arrangement: Arrangement) -> list[str]:
    """State what was averaged, the settings that no heading shows, and the runs that were lost."""
    pooled = " and ".join(
        f"{column} ({', '.join(map(plain, arrangement.values(column)))})"
        for column in arrangement.pool
    )
    settings = "; ".join(arrangement.unshown())
    lines = [
        "All of these predict without the group." * arrangement.all_blind,
        pooled and f"Averaged within each seed over {pooled}.",
        settings and f"Settings: {settings}.",
    ]
    return [*filter(None, lines), *losses(arrangement.arms)]


def losses(arms: Iterable[Arm]) -> list[str]:
    """Count the runs that gave no result, with their reasons."""
    runs = {id(arm.records): arm for arm in arms}.values()  # a run once, not once a group or round
    counts: Counter[tuple[str, str]] = Counter()
    for arm in runs:
        counts.update(arm.problems)
    lines = [
        f"{counted(count, f'{status} run')}: {' '.join(reason.split())[:300]}"
        for (status, reason), count in counts.most_common(_MOST_REASONS)
    ]
    if rest := sum(count for _, count in counts.most_common()[_MOST_REASONS:]):
        lines.append(f"{counted(rest, 'more run')} gave no result: runs.csv has each reason.")
    return lines


def origin(header: Header, arms: Sequence[Arm], studies: Collection[str]) -> str:
    """Say which preset, how many seeds and which data made a result, and what was missing."""
    fewest, most = (pick((len(arm.records) for arm in arms), default=0) for pick in (min, max))
    seeds = counted(most, "seed") if fewest == most else f"{fewest} to {most} seeds"
    forms = grouped(
        dict.fromkeys(arm.get("dataset") for arm in arms), lambda d: d.partition("(")[0]
    )
    named = (", ".join(v) if len(v) < 4 else f"{k} in {len(v)} forms" for k, v in forms.items())
    data = ", ".join(named) or "none"
    missing = ", ".join(entry.name for entry in header.missing if set(entry.studies) & set(studies))
    lacking = f" Missing: {missing}." if missing else ""
    return f"Preset: {header.preset}; {seeds}; data: {data}.{lacking}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _decimals(value: float) -> int:
    return 3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0


def _short(column: str) -> str:
    return column.rpartition(".")[2].replace("_", " ")
