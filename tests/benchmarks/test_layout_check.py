import pytest

import scarcefair
from scarcefair.errors import InputError

STUDY = """
title = "T"
datasets = ["synthetic(size=400)"]
bases = ["logistic"]
methods = ["chzhen", "METHOD"]
seeds = 1
conditions.labeled = 100

[[grids]]
[[grids]]
preset = "paper"
methods = ["hardt"]
conditions.labeled = 2000

[[figures]]
name = "f"
title = "F"
kind = "dots"
"""
DROP_IN = """
import scarcefair

@scarcefair.postprocessor
def mine(scores, rng):
    rule = lambda score, group: score > 0.5
    rule.details = {"theta2": 1, "my" + "_loss": 2}
    return rule
"""


@pytest.fixture
def run(write, folder):
    def run(line, method="unconstrained", **options):
        write("methods/mine.py", DROP_IN)
        write("benchmarks/s.toml", STUDY.replace("METHOD", method) + line)
        return scarcefair.run_study("s", jobs=1, **options)

    return run


@pytest.mark.parametrize(
    ("line", "method", "message"),
    [
        ('metrics = ["deo", "DEO"]', "mine", "'DEO'. Did you mean 'deo'"),
        ('metrics = ["balanced_acuracy"]', "mine", "Did you mean 'balanced_accuracy'"),
        ('metrics = ["my_loss"]', "unconstrained", "Unknown metric in the study s: 'my_loss'"),
        ('metrics = ["cost(fp=2)"]', "unconstrained", r"Did you mean 'cost\(fp_cost=1\)'"),
        ('labels = { "method = chzhen" = "C" }', "mine", "Did you mean 'chzhen'"),
        ('labels = { chzen = "C" }', "mine", "Did you mean 'chzhen'"),
        ('labels = { "labeled = 2000" = "C" }', "mine", "Did you mean 'labeled = 2,000'"),
        ('where = { "method.stand_inn" = 1 }', "mine", "Did you mean 'method.stand_in'"),
        ('lines = ["labelled"]', "mine", "Did you mean 'labeled'"),
    ],
)
def test_a_name_that_matches_nothing_stops_before_any_work(run, folder, line, method, message):
    with pytest.raises(InputError, match=message):
        run(line, method)
    assert not (folder / "results").exists()


def test_details_and_the_names_of_another_preset_are_welcome(run, folder):
    labels = 'hardt = "H", "labeled = 2,000" = "L", "folds = 5" = "F", theta2 = "Second"'
    run(f'metrics = ["theta", "theta2", "my_loss"]\nlabels = {{ {labels} }}', "mine")
    assert "Second" in (folder / "plots/s/s-f.svg").read_text(encoding="utf-8")


def test_a_metric_that_no_run_recorded_fails_the_command(write, cli):
    write("methods/mine.py", DROP_IN)
    write("benchmarks/s.toml", STUDY.replace("METHOD", "mine") + 'metrics = ["deo", "my_los"]')
    assert "'my_los'. Did you mean 'my_loss'?" in cli("run s --jobs 1", status=1)


def test_metrics_that_are_asked_for_are_checked_and_shown(run, write, folder):
    with pytest.raises(InputError, match="Did you mean 'kappa'"):
        run("", metrics=["kapa"])
    run("", metrics=["kappa", "auc"])
    table = (folder / "results/s/tables/s-results.md").read_text(encoding="utf-8")
    assert "Kappa | synthetic: AUC" in table
    declared = "import scarcefair\n@scarcefair.metric(higher_is_better=False)"
    write("metrics/deo.py", f"{declared}\ndef deo(test): return 0")
    with pytest.raises(InputError, match="already have a column 'deo'"):
        run("")
