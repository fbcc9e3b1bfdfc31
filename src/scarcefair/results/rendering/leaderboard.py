"""The leaderboard as two sheets: the held-out and the design datasets, and then each dataset."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from scarcefair.results.analysis.leaderboard import Standings
from scarcefair.results.rendering import notes, wording
from scarcefair.results.rendering.sheet import Block, Entry, Sheet
from scarcefair.results.rendering.wording import Cell, Names

_NEVER = "never"
_HOW_TO_READ = (
    "Labels: the least budget from which on the mean DEO is under {gap:g}. Accuracy is at that "
    "budget. A budget does not count if the method is constant or abstains in over a tenth of its "
    "runs, lost half its seeds, or has under half of the most accurate method's gain over always "
    "predicting the commoner label.",
    "never: not within the budgets tried ({budgets}). —: no result on one of the datasets.",
)
_RANKS = (
    "Rank: the mean over seeds, datasets and budgets of its ranks in DEO and in accuracy, a lost "
    "or constant run being last. In brackets, its place; = marks those that a paired t-test (5%, "
    "Holm) cannot tell from the best of that place. Rows are in order of labels, then of rank.",
    "Unlabeled: it was seen to read the unlabeled rows. Group: it is given the group to predict. "
    "Time: the median CPU time of a fit, without the base's fit and scores that post-processors "
    "share. Reused runs keep the time of the machine that made them.",
)


def leaderboard_sheets(standings: Standings, names: Names) -> list[Sheet]:
    board, runs = standings.board, standings.runs
    datasets = runs.groupby(["side", "dataset"]).size().index
    sides = list(dict.fromkeys(side for side, _ in datasets))
    by_side, by_dataset = standings.by_side.to_dict("index"), standings.by_dataset.to_dict("index")
    pooled, each = [], []
    for number, entrant in standings.entrants.to_dict("index").items():
        name = Entry(wording.describe({c: entrant[c] for c in standings.named_by}, names))
        figures = [entry for side in sides for entry in _figures(by_side[number, side])]
        pooled.append([name, *figures, *_traits(entrant)])
        each.append([name, *(_labels(by_dataset[number, data]) for _, data in datasets)])

    budgets = ", ".join(map(wording.plain, runs["labeled"].cat.categories.tolist()))
    how_to_read = [line.format(gap=board.gap, budgets=budgets) for line in _HOW_TO_READ]
    members = " ".join(
        f"{side.capitalize()}: {', '.join(data for of, data in datasets if of == side)}."
        for side in sides
    )
    left_out = ", ".join(standings.left_out)
    left_out = left_out and f"Left out, as not run at every budget on every dataset: {left_out}."
    sheet = Sheet(
        name="leaderboard",
        title=f"Leaderboard: the labels needed for a DEO under {board.gap:g}",
        origin=notes.origin(standings.study.header, [runs], [standings.study.study.name]),
        headings=[
            ("", "Method"),
            *((side.capitalize(), own) for side in sides for own in ("Labels", "Accuracy", "Rank")),
            *(("Uses", "Unlabeled"), ("Uses", "Group"), ("", "Time (ms)")),
        ],
        n_labels=1,
        blocks=[Block("", pooled)],
        notes=[
            f"Means over the datasets. {members} {board.note}".strip(),
            *how_to_read,
            *_RANKS,
            *filter(None, [left_out]),
            *notes.caveats(standings.study, runs, board.pool),
        ],
        small_print=notes.small_print(standings.study, runs, board.placed_columns()),
        data=_data(standings, standings.by_side),
    )
    headings = [(side.capitalize(), wording.label("dataset", d, names)) for side, d in datasets]
    detailed = replace(
        sheet,
        name="leaderboard-datasets",
        title="The labels needed on each dataset, and the accuracy there",
        headings=[("", "Method"), *headings],
        blocks=[Block("", each)],
        notes=how_to_read,
        small_print=(),
        data=_data(standings, standings.by_dataset),
    )
    return [sheet, detailed]


def brief(sheet: Sheet) -> Sheet:
    """Return the first of those sheets in 80 columns, and with one note, for a terminal."""

    def narrowed(row: Sequence[Entry]) -> list[Entry]:
        *figures, unlabeled, group, time = row
        uses = "U" * (unlabeled.text == "yes") + "G" * (group.text == "yes")
        tied = (replace(e, spread="", marks="=" * ("=" in e.spread)) for e in figures)
        return [*tied, Entry(uses), time]

    headings = [(above, own.replace("Accuracy", "Acc.")) for above, own in sheet.headings[:-3]]
    return replace(
        sheet,
        headings=[*headings, ("", "Uses"), ("", "ms")],
        blocks=[Block("", [narrowed(row) for row in sheet.blocks[0].rows])],
        notes=[
            "never: not within the budgets tried. —: no result on some dataset. =: tied in rank. "
            "U: unlabeled rows. G: the group, to predict. ms: its own fit."
        ],
    )


def _labels(cell: Cell) -> Entry:
    if math.isfinite(cell["labels"]):
        return Entry(wording.plain(cell["labels"]), f"({wording.number(cell['accuracy'])})")
    return Entry(_NEVER if cell["labels"] == math.inf else wording.EMPTY)


def _figures(cell: Cell) -> list[Entry]:
    place = f"({cell['place']:.0f}{'=' * bool(cell['tied'])})" if cell["place"] > 0 else ""
    accuracy = "" if math.isnan(cell["accuracy"]) else wording.number(cell["accuracy"])
    rank = Entry(wording.number(cell["rank"], 1), place, bold=cell["place"] == 1)
    return [Entry(_labels(cell).text), Entry(accuracy), rank]


def _traits(entrant: Cell) -> list[Entry]:
    milliseconds = 1000 * entrant["fit_seconds"]
    return [
        Entry({1: "yes", 0: "no"}.get(entrant["read_unlabeled"], wording.EMPTY)),
        Entry("no" if entrant["blind"] else "yes"),
        Entry("<1" if milliseconds < 1 else wording.number(milliseconds, 0)),
    ]


def _data(standings: Standings, figures: pd.DataFrame) -> pd.DataFrame:
    return standings.entrants.join(figures.reset_index(level=1))
