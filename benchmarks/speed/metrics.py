"""Group metrics."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from harness import Check, Row, faster, race, within
from harness.samples import sample
from sklearn.metrics import accuracy_score

from scarcefair import group_metrics

RATES = {
    "accuracy": accuracy_score,
    "tpr": true_positive_rate,
    "fpr": false_positive_rate,
    "positive_rate": selection_rate,
}


def gaps(y: Any, predicted: Any, group: Any) -> list[float]:
    metrics = group_metrics(y, predicted, sensitive_features=group)
    return [metrics.accuracy, metrics.deo, metrics.eod, metrics.dp]


def fairlearn_gaps(y: Any, predicted: Any, group: Any) -> list[float]:
    frame = MetricFrame(metrics=RATES, y_true=y, y_pred=predicted, sensitive_features=group)
    gap = frame.difference()
    return [frame.overall.accuracy, gap.tpr, gap.tpr + gap.fpr, gap.positive_rate]


def outcomes(n: int) -> tuple[Any, Any, Any]:
    rows = sample(n)
    return rows.label, (rows.score >= 0.5).astype(np.intp), rows.group


def measure(quick: bool) -> Iterator[Row]:
    n = 30_000 if quick else 1_000_000
    y, predicted, group = outcomes(n)
    words = [pd.Series(np.array(["no", "yes"])[column]) for column in (y, predicted, group)]
    ours, bincount, peer, strings, categories = race(
        {
            "integers": partial(gaps, y, predicted, group),
            "np.bincount": partial(np.bincount, 4 * group + 2 * y + predicted),
            "fairlearn": partial(fairlearn_gaps, y, predicted, group),
            "string": partial(gaps, *words),
            "categorical": partial(gaps, *(column.astype("category") for column in words)),
        },
        limit=60,
    )

    def agrees(answer: list[float]) -> Check:
        difference = np.abs(np.subtract(answer, peer.answer)).max()
        return Check(difference < 1e-9, f"within {difference:.0e} of fairlearn's")

    yield within(f"Group metrics: {n:,} rows", ours, bincount, agrees(ours.answer))
    yield faster(f"Group metrics: {n:,} rows of integers", ours, [peer], agrees(ours.answer))
    for typed in (strings, categories):
        work = f"Group metrics: {n:,} rows, all in {typed.name} Series"
        yield within(work, typed, ours, agrees(typed.answer))
    yield bootstrap(*((1000, 50) if quick else (10_000, 200)))


def bootstrap(n: int, n_resamples: int) -> Row:
    y, predicted, group = outcomes(n)

    def intervals() -> Any:
        metrics = group_metrics(y, predicted, sensitive_features=group)
        return metrics.intervals(n_resamples=n_resamples)

    def fairlearn_intervals() -> Any:
        return MetricFrame(
            metrics=RATES,
            y_true=y,
            y_pred=predicted,
            sensitive_features=group,
            n_boot=n_resamples,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        ).difference_ci()

    ours, peer = race({"scarcefair": intervals, "fairlearn": fairlearn_intervals}, limit=90)
    mine = ours.answer.loc["deo", ["low", "high"]].to_numpy()
    theirs = np.array([end.tpr for end in peer.answer])
    check = Check(
        np.abs(mine - theirs).max() < 0.25 * np.ptp(theirs),
        "DEO from {:.3f} to {:.3f}; fairlearn {:.3f} to {:.3f}".format(*mine, *theirs),
    )
    return faster(f"Intervals from {n_resamples} resamples of {n:,} rows", ours, [peer], check)
