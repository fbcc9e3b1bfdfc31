import io
import json
from dataclasses import replace

import pandas as pd
import pytest

import scarcefair
from scarcefair.results.analysis.runs import for_csv, runs_frame
from scarcefair.results.rendering import formats
from scarcefair.results.storage.layout import Table
from scarcefair.results.storage.view import write_view


def changed(record, **outcome):
    return record.model_copy(update={"outcome": record.outcome.model_copy(update=outcome)})


def test_runs_have_a_row_each(make):
    view = make.view(make.runs("fair(strength=2.0)", [0.1, "failed", "constant"], labeled=50))
    good, failed, constant = runs_frame(view).to_dict("records")
    assert (good["deo"], good["accuracy"]) == pytest.approx((0.1, 0.7))
    assert (good["study"], good["labeled"], good["method.strength"]) == ("study", 50, 2.0)
    assert (failed["status"], failed["reason"]) == ("failed", "why it is failed")
    assert pd.isna(failed["deo"])
    assert [row["constant"] for row in (good, failed, constant)] == [False, False, True]
    assert runs_frame(make.view()).empty


def test_metrics_follow_from_the_counts(make):
    [record] = make.runs("a", [0.1], details=lambda seed: {"kappa": 7})
    counts = [[[50, 10], [10, 30]], [[20, 20], [30, 30]]]
    table = Table(name="t", title="", metrics=["cost(fp_cost=5)"])
    [run] = runs_frame(make.view([changed(record, counts=counts)], tables=[table])).to_dict(
        "records"
    )
    expected = {
        "balanced_accuracy": (70 / 100 + 60 / 100) / 2,
        "worst_group_accuracy": 50 / 100,
        "precision_gap": 30 / 40 - 30 / 50,
        "acceptance": 90 / 200,
        "kappa": (0.65 - 0.5) / (1 - 0.5),
        "cost(fp_cost=5)": (5 * 30 + 40) / 200,
        "kappa_detail": 7,
    }
    assert {name: run[name] for name in expected} == pytest.approx(expected)


def test_the_csv_is_as_wide_for_many_groups_as_for_two(make):
    def csv(n_groups):
        [record] = make.runs("a", [0.1], groups=[f'"{g}", é' for g in range(n_groups)])
        counts = [[[3, 1], [1, 1]]] * (n_groups - 1) + [[[1, 0], [0, 0]]]
        record = changed(record, counts=counts, chosen={"base.C": 0.1})
        view = make.view([record.model_copy(update={"seconds": 1.5, "warnings": {"a": 2, "b": 1}})])
        return pd.read_csv(io.StringIO(formats.csv(for_csv(runs_frame(view)))))

    assert list(csv(2)) == list(csv(200))
    [run] = csv(2).to_dict("records")
    assert (run["seconds"], run["chosen.base.C"], run["warnings"]) == (1.5, 0.1, 3)
    lists = [json.loads(run[name]) for name in ("groups", "tpr", "fpr")]
    assert lists == [['"0", é', '"1", é'], [0.5, None], [0.25, 0]]


def test_one_call_loads_runs_groups_or_rounds(make, tmp_path):
    curved = make.runs("a", [0.1, 0.2], curves=lambda s: {"round": [1, 4], "regret": [s, s + 2]})
    view = make.view(curved, make.runs("b", ["failed", 0.2]))
    write_view(view, tmp_path)
    assert scarcefair.load_results(tmp_path)["curve.regret"][1] == [1, 3]
    rounds = scarcefair.load_results(str(tmp_path), per="round")
    assert rounds[["seed", "round", "regret"]].to_numpy().tolist() == [
        *([0, 1, 0], [0, 4, 2], [1, 1, 1], [1, 4, 3])
    ]
    rates = scarcefair.load_results(tmp_path, per="group").groupby(["method", "group"])["tpr"]
    assert rates.mean()["b"].to_dict() == pytest.approx({"f": 0.8, "m": 0.6})
    write_view(replace(view, header=make.view(make.runs("b", ["failed"])).header), tmp_path)
    assert scarcefair.load_results(tmp_path, per="group")["tpr"].isna().all()
