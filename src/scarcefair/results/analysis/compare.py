"""Where two results folders disagree."""

from typing import Any

import pandas as pd

from scarcefair.results.analysis.arms import Arm, studies_of
from scarcefair.results.analysis.runs import FLOORS, PARTS
from scarcefair.results.analysis.statistics import mean_of
from scarcefair.results.rendering import wording
from scarcefair.results.storage.view import View

_COLUMNS = (*PARTS, "conditions", "metric", "a", "a_low", "a_high", "b", "b_low", "b_high")
_ROUNDING = 1e-9


def compare(view_a: View, view_b: View) -> pd.DataFrame:
    """Return the cells whose 95% intervals do not overlap, the furthest apart first.

    A cell is one metric or detail of one dataset, base, method and conditions, whatever the study.
    `attrs["compared"]` counts those with an interval on both sides, which takes two seeds, and
    `attrs["skipped"]` the others.
    """
    first, second = _arms(view_a), _arms(view_b)
    rows, compared, skipped = [], 0, 0
    for key in first | second:
        sides = [arms[key] for arms in (first, second) if key in arms]
        for metric in dict.fromkeys(name for arm in sides for name in arm.measured):
            estimates = [mean_of(arm.values(metric)) for arm in sides]
            if metric in (*FLOORS.values(), "constant") or not any(e.seeds for e in estimates):
                continue
            if sum(estimate.seeds > 1 for estimate in estimates) < 2:
                skipped += 1
                continue
            compared += 1
            a, b = estimates
            if (apart := max(a.low - b.high, b.low - a.high)) > _ROUNDING:
                rows.append(
                    (-apart, (*key, metric, a.value, a.low, a.high, b.value, b.low, b.high))
                )
    frame = pd.DataFrame([row for _, row in sorted(rows)], columns=list(_COLUMNS))
    frame.attrs.update(compared=compared, skipped=skipped)
    return frame


def _arms(view: View) -> dict[tuple[Any, ...], Arm]:
    arms = (arm for runs in studies_of(view) for arm in runs.arms)
    # Studies may share an arm, with different numbers of seeds: the one with the most counts.
    return {_identity(arm): arm for arm in sorted(arms, key=lambda arm: len(arm.records))}


def _identity(arm: Arm) -> tuple[Any, ...]:
    conditions = sorted(next(iter(arm.records.values())).conditions)
    return *map(arm.get, PARTS), wording.describe(conditions, [*map(arm.get, conditions)])
