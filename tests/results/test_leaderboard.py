import io
import math

import pytest
from rich.console import Console

from scarcefair.results.analysis.leaderboard import first_standings
from scarcefair.results.analysis.studies import studies_of
from scarcefair.results.rendering.leaderboard import leaderboard_sheets
from scarcefair.results.rendering.summary import headlines
from scarcefair.results.storage.layout import Claim, Leaderboard
from scarcefair.results.storage.view import View

BUDGETS = [50, 200, 1000]
BOARD = Leaderboard(budgets=BUDGETS, design=["seen"])


def curve(make, method, deos, **more):
    """Four seeds at each budget. In place of a DEO, a list gives each seed's own."""
    return [
        record
        for budget, deo in zip(BUDGETS, deos, strict=False)
        for record in make.runs(
            method, deo if isinstance(deo, list) else [deo] * 4, labeled=budget, **more
        )
    ]


def board(make, *curves, shown=None):
    view = make.view(*curves, leaderboard=BOARD)
    return leaderboard_sheets(first_standings(studies_of(view, shown=shown)), {})


def rows(sheet):
    return {row[0].text: [str(entry) for entry in row[1:]] for row in sheet.blocks[0].rows}


def test_the_budget_is_the_least_from_which_on_the_gap_stays_small(make):
    sheet, _ = board(
        make,
        curve(make, "never", [0.2, 0.1, 0.06]),
        curve(make, "dips", [0.04, 0.07, 0.03], accuracy=0.72),
        curve(make, "steady", [0.1, 0.04, 0.02]),
    )
    assert [(name, *row[:2]) for name, row in rows(sheet).items()] == [
        ("steady", "200", "0.700"),
        ("dips", "1,000", "0.720"),
        ("never", "never", ""),
    ]
    assert "not within the budgets tried (50, 200, 1,000)" in " ".join(sheet.notes)


@pytest.mark.parametrize(
    ("deos", "accuracy", "labels"),
    [
        (["constant"] * 4, 0.7, "never"),
        (["constant", 0.01, 0.01, 0.01], 0.7, "never"),
        ([0.0] * 4, 0.5, "never"),
        ([0.0] * 4, 0.55, "never"),
        (["failed", "unusable", 0.0, 0.0], 0.7, "—"),
    ],
    ids=["constant", "abstaining", "a coin", "nearly a coin", "lost"],
)
def test_a_trivial_rule_never_wins(make, deos, accuracy, labels):
    trivial = curve(make, "trivial", [deos] * 3, accuracy=accuracy)
    found = rows(board(make, trivial, curve(make, "real", [0.2, 0.1, 0.04]))[0])
    assert [(name, row[0]) for name, row in found.items()] == [
        ("real", "1,000"),
        ("trivial", labels),
    ]


def test_ranks_and_ties(make):
    one, other = [0.01, 0.02, 0.01, 0.02], [0.02, 0.01, 0.02, 0.01]
    curves = (
        curve(make, "a", [one] * 3),
        curve(make, "b", [other] * 3),
        curve(make, "worse", [0.03] * 3, accuracy=0.69),
        curve(make, "constant", [["constant"] * 4] * 3),
    )
    ranks = {name: row[2] for name, row in rows(board(make, *curves)[0]).items()}
    assert ranks == {"a": "1.5 (1=)", "b": "1.5 (1=)", "worse": "3.0 (3)", "constant": "4.0 (4)"}
    assert rows(board(make, *curves, shown={"method": ["worse"]})[0]).keys() == {"worse"}
    assert rows(board(make, *curves, shown={"method": ["worse"]})[0])["worse"][2] == "3.0 (3)"


def test_held_out_datasets_stand_apart_and_decide_the_order(make):
    pooled, each = board(
        make,
        curve(make, "overfit", [0.01] * 3, dataset="seen"),
        curve(make, "overfit", [0.1] * 3, dataset="new"),
        curve(make, "sound", [0.1, 0.1, 0.01], dataset="seen"),
        curve(make, "sound", [0.1, 0.01, 0.01], dataset="new"),
    )
    assert [text for text, _ in pooled.spans[1:3]] == ["Held out", "Design"]
    assert [(name, row[0], row[3]) for name, row in rows(pooled).items()] == [
        ("sound", "200", "1,000"),
        ("overfit", "never", "50"),
    ]
    assert rows(each)["overfit"] == ["never", "50 (0.700)"]
    assert each.data.query("method == 'overfit' and dataset == 'new'")["labels"].item() == math.inf


def test_a_method_that_skipped_a_budget_is_named_and_not_ranked(make):
    sheet, _ = board(make, curve(make, "whole", [0.1] * 3), curve(make, "partial", [0.01] * 2))
    assert list(rows(sheet)) == ["whole"]
    assert any(note.startswith("Left out") and "partial" in note for note in sheet.notes)


def test_a_small_dataset_takes_part_with_all_its_labels(make):
    every = [
        r.model_copy(update={"key": f"all {r.seed}", "conditions": {"labeled": "all"}})
        for r in make.runs("a", [0.01] * 4, dataset="small", labeled=600)
    ]
    small = curve(make, "a", [0.1, 0.1], dataset="small")
    _, each = board(make, small, every, curve(make, "a", [0.01] * 3))
    assert rows(each)["a"] == ["1,000 (0.700)", "50 (0.700)"]


def test_the_time_and_the_use_of_unlabeled_rows_are_those_observed(make):
    def observed(method, **seen):
        return [r.model_copy(update=seen) for r in curve(make, method, [0.1] * 3)]

    first = observed("first", seconds=9.0, fit_seconds=0.002, read_unlabeled=False)
    second = observed("second", fit_seconds=0.03, read_unlabeled=True, blind=True)
    found = rows(board(make, first, second, observed("old"))[0])
    assert {name: row[-3:] for name, row in found.items()} == {
        "first": ["no", "yes", "2"],
        "second": ["yes", "no", "30"],
        "old": ["—", "yes", "—"],
    }


def test_several_studies_end_with_one_screen(make):
    claim = Claim(paper="Us 2020", text="Small.", metric="deo", test="at_most", value=0.5)
    curves = [
        curve(make, f"a_long_method_name{n}", [0.1, 0.1, 0.01], dataset=dataset)
        for n in range(10)
        for dataset in ("seen", "new")
    ]
    view = make.view(*curves, leaderboard=BOARD, claims=[claim])
    [study] = view.header.studies
    studies = [study, study.model_copy(update={"name": "second", "leaderboard": None})]
    console = Console(file=io.StringIO(), width=80)
    console.print(
        *headlines(View(view.header.model_copy(update={"studies": studies}), view.records))
    )
    lines = console.file.getvalue().splitlines()
    assert lines[1].startswith("Leaderboard")
    assert lines[-1].strip() == "Us 2020: 2 reproduced"
    assert len(lines) <= 20
