"""From records to numbers: the metrics of each run, and the rows of `runs.csv`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import pandas as pd

from scarcefair.arrays import Floats
from scarcefair.metrics import Metrics
from scarcefair.results.storage.record import Record
from scarcefair.results.storage.view import View

PARTS: Final = ("dataset", "base", "method")
GAPS: Final = ("deo", "eod", "dp")
METRICS: Final = ("accuracy", "f1", *GAPS)
FLOORS: Final = {gap: f"{gap}_floor" for gap in GAPS}

_LEADING = ("study", "dataset", "method", "base", "seed", "n_labeled", "n_unlabeled", "status")


def runs_frame(view: View) -> pd.DataFrame:
    """Return a row for each run of each study, with every metric, condition and setting."""
    records = list(view.records.values())
    measured = pd.DataFrame(measure(records))
    measured["constant"] = measured["constant"] == 1
    described = pd.DataFrame([_row(record) for record in records], columns=None if records else [])
    # A method is free to give a detail the name of a condition.
    runs = described.join(measured.rename(columns={c: f"{c}_detail" for c in described.columns}))

    position = {key: index for index, key in enumerate(view.records)}
    studies = view.header.studies
    frame = runs.iloc[[position[key] for study in studies for key in study.keys]]
    frame = frame.assign(study=[study.name for study in studies for _ in study.keys])
    first = [*_LEADING, *METRICS, *FLOORS.values(), "constant", "oracle", "blind", "reason"]
    rest = sorted(set(frame.columns) - set(first), key=lambda name: (_spells_out(name), name))
    frame = frame.reindex(columns=[*first, *rest]).reset_index(drop=True)
    return frame.astype({"n_labeled": "Int64", "n_unlabeled": "Int64"})


def compact(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the runs as `runs.csv` has them: rounded, and without what is stated elsewhere.

    The labels hold the settings, and the tables the noise floors.
    """
    dropped = [*FLOORS.values(), *filter(_spells_out, frame.columns)]
    return frame.drop(columns=dropped).round(dict.fromkeys(METRICS, 6))


def measure(records: Sequence[Record]) -> dict[str, Floats]:
    """Return each metric, noise floor and detail, with a value per record and NaN for none."""
    derived = (*METRICS, *FLOORS.values(), "constant")
    columns: dict[str, Floats] = defaultdict(lambda: np.full(len(records), np.nan))
    by_groups = defaultdict(list)
    for index, record in enumerate(records):
        if record.outcome.status != "ok":
            continue
        if record.outcome.counts:
            by_groups[len(record.outcome.counts)].append(index)
        for name, value in record.outcome.details.items():
            if name not in derived:
                columns[name][index] = value
    for rows in by_groups.values():
        metrics = Metrics(np.array([records[row].outcome.counts for row in rows]))
        for name in METRICS:
            columns[name][rows] = getattr(metrics, name)
        for gap in GAPS:
            columns[FLOORS[gap]][rows] = metrics.noise_floor(gap)
        columns["constant"][rows] = metrics.is_constant
    return {name: columns[name] for name in (*derived, *columns)}


def factors_of(record: Record) -> dict[str, Any]:
    """Return all that was set for a run, bar the seed: names, conditions and settings."""
    factors = {f"{part}_name": getattr(record, part).name for part in PARTS} | record.conditions
    for part in PARTS:
        factors |= {f"{part}.{k}": v for k, v in getattr(record, part).settings.items()}
    return {name: as_cell(value) for name, value in factors.items()}


def as_cell(value: Any) -> Any:
    """Return a setting as something that fits a cell and can be hashed."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(str(as_cell(item)) for item in value)}]"
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _row(record: Record) -> dict[str, Any]:
    outcome = record.outcome
    return factors_of(record) | {
        **{part: getattr(record, part).label for part in PARTS},
        "seed": record.seed,
        "n_labeled": outcome.n_labeled,
        "n_unlabeled": outcome.n_unlabeled,
        "status": outcome.status,
        "reason": outcome.reason,
        "oracle": record.oracle,
        "blind": record.blind,
    }


def _spells_out(column: str) -> bool:
    return any(column == f"{part}_name" or column.startswith(f"{part}.") for part in PARTS)
