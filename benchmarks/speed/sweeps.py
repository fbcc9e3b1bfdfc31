"""A sweep beside a loop written by hand."""

import shutil
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame, true_positive_rate
from fairlearn.postprocessing import ThresholdOptimizer
from harness import Check, Row, Timing, command, faster, race, within
from harness.rows import duration
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

from scarcefair.benchmarks.splits import split_rows
from scarcefair.datasets.load import load_dataset

DATASETS, BUDGETS = ["compas", "adult"], [500, 2000, 3500]
BASES = {
    "logistic": lambda: LogisticRegression(max_iter=1000),
    "forest": lambda: RandomForestClassifier(150),
    "xgboost": lambda: XGBClassifier(n_estimators=100, max_depth=3, learning_rate=0.1, n_jobs=1),
}
STUDY = f"""
title = "Timed"
datasets = {DATASETS}
bases = {list(BASES)}
methods = ["unconstrained", "hardt"]
conditions.labeled = {BUDGETS}
"""


class GivenScores(LogisticRegression):
    """Hands fairlearn the out-of-fold scores, as its only feature."""

    def predict(self, X: Any) -> Any:
        return X[:, 0]


def plain_loop(seeds: int) -> pd.DataFrame:
    """Fit each base once for both methods, as a careful researcher would, and draw nothing."""
    rows = []
    for data in map(load_dataset, DATASETS):
        X, y, group = data.features.assign(group=data.group), data.label, data.group
        for seed, budget, base in product(range(seeds), BUDGETS, BASES.values()):
            split = split_rows(data, seed, 0.4)
            train, test = split.train[:budget], split.test
            encoder = make_column_transformer(
                (
                    OneHotEncoder(handle_unknown="ignore"),
                    make_column_selector(dtype_include="category"),
                ),
                remainder=StandardScaler(),
                sparse_threshold=0,
            )
            model = make_pipeline(encoder, base()).fit(X.iloc[train], y[train])
            held = cross_val_predict(model, X.iloc[train], y[train], method="predict_proba")
            peer = ThresholdOptimizer(
                estimator=GivenScores(),
                constraints="true_positive_rate_parity",
                predict_method="predict",
            ).fit(held[:, 1:].astype(float), y[train], sensitive_features=group[train])
            score = model.predict_proba(X.iloc[test])[:, 1:].astype(float)
            fair = peer.predict(score, sensitive_features=group[test])
            for predicted in (score[:, 0] >= 0.5, fair):
                rates = MetricFrame(
                    metrics=true_positive_rate,
                    y_true=y[test],
                    y_pred=np.asarray(predicted, int),
                    sensitive_features=group[test],
                )
                rows.append((accuracy_score(y[test], predicted), rates.difference()))
    return pd.DataFrame(rows, columns=["accuracy", "deo"])


def measure(quick: bool) -> Iterator[Row]:
    seeds = 1 if quick else 10
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "benchmarks").mkdir()
        (folder / "benchmarks/timed.toml").write_text(STUDY)

        def sweep(jobs: int, *, anew: bool) -> pd.DataFrame:
            if anew:
                shutil.rmtree(folder / "results", ignore_errors=True)
            command(folder, "run", "timed", f"--seeds={seeds}", f"--jobs={jobs}")
            return pd.read_csv(folder / "results/timed/runs.csv")[["accuracy", "deo"]]

        loop, one, two, again, start = race(
            {
                "scikit-learn and fairlearn": lambda: plain_loop(seeds),
                "one worker": lambda: sweep(1, anew=True),
                "two workers": lambda: sweep(2, anew=True),
                "again": lambda: sweep(1, anew=False),
                "help": lambda: command(folder, "--help"),
            },
            limit=900,
            clock=time.perf_counter,
        )
    ours, theirs = one.answer.mean(), loop.answer.mean()
    alike = Check(
        bool((ours - theirs).abs().max() < 0.02),
        f"accuracy {ours.accuracy:.3f} and DEO {ours.deo:.3f}, "
        f"against {theirs.accuracy:.3f} and {theirs.deo:.3f}",
    )

    def same(other: Timing) -> Check:
        return Check(other.answer.equals(one.answer), "the same runs.csv")

    work = f"A label-budget sweep of {len(one.answer)} runs, with start-up and report"
    yield faster(f"{work}, one worker", one, [loop], alike)
    yield faster("The same on two workers", two, [one], same(two))
    yield within("The same once it has finished", again, one, same(again))
    yield Row("`scarcefair --help`", duration(start), "", "", Check(True, "exits with 0"))
