"""The leaderboard: the labels that each method needs for a small gap, and its mean rank."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scarcefair.results.analysis.cells import MOST_CONSTANT_SHARE, cells_of, estimated
from scarcefair.results.analysis.places import place
from scarcefair.results.analysis.statistics import tied_with_best
from scarcefair.results.analysis.studies import StudyRuns, matches, numbered
from scarcefair.results.storage.layout import Leaderboard

SIDES = ("held out", "design")


@dataclass(frozen=True)
class Standings:
    board: Leaderboard
    study: StudyRuns
    runs: pd.DataFrame
    """Each has a `side`, an `entrant` by number, and a whole number as `labeled`."""
    entrants: pd.DataFrame
    """By number, the leader first: what names each, what it uses, and its time."""
    named_by: list[str]
    by_side: pd.DataFrame
    """By entrant and side: `labels`, `accuracy`, `rank`, `place` and `tied`."""
    by_dataset: pd.DataFrame
    """By entrant and dataset: `labels` and `accuracy`.

    `labels` is infinite if no budget was enough, and NaN if even the largest gave no result.
    """
    left_out: list[str]
    """The methods that were not run at every budget on every dataset."""


def first_standings(studies: Sequence[StudyRuns]) -> Standings | None:
    """Return the standings of the first study that has both a leaderboard and runs to fill it."""
    return next(filter(None, map(_standings_of, studies)), None)


def _standings_of(study: StudyRuns) -> Standings | None:
    if (board := study.study.leaderboard) is None:
        return None
    # The reader's selection may hide an entrant, but it changes no rank.
    everything = study.select(board)[1]
    runs = _at_budgets(everything[matches(everything, board.where)], board.budgets)
    if runs.empty:
        return None
    runs, added = place(runs, [*board.placed_columns(), *board.pool], study.conditions)
    named_by = ["method", *added]
    sides = np.where(runs["dataset_name"].isin(board.design), SIDES[1], SIDES[0])
    runs = runs.assign(entrant=numbered(runs, named_by), side=pd.Categorical(sides, SIDES))
    contests = numbered(runs, ["dataset", "labeled"])
    is_whole = contests.groupby(runs["entrant"]).transform("nunique") == contests.nunique()
    left_out, runs = list(runs["method"][~is_whole].unique()), runs[is_whole]
    if not (shown := matches(runs, study.shown)).any():
        return None

    by_side = _labels_needed(runs, "side", board.gap).join(_ranks(runs))
    wide = by_side.reset_index().pivot(index="entrant", columns="side", values=["labels", "rank"])
    order = wide.sort_values(list(wide.columns), kind="stable").index
    traits = {"read_unlabeled": "max", "blind": "all", "fit_seconds": "median"}
    entrants = runs[shown].groupby("entrant").agg(dict.fromkeys(named_by, "first") | traits)
    entrants = entrants.loc[order.intersection(entrants.index, sort=False)]
    by_dataset = _labels_needed(runs, "dataset", board.gap)
    return Standings(board, study, runs, entrants, named_by, by_side, by_dataset, left_out)


def _at_budgets(runs: pd.DataFrame, budgets: Sequence[int]) -> pd.DataFrame:
    """Return the runs of the datasets that have each budget that was run at all.

    A dataset that is too small for a budget takes part in it with all its labels.
    """
    uses_all, counts = runs["labeled"] == "all", runs["n_labeled"].astype(float)
    tried = {*budgets} & {*runs["labeled"].unique()}
    if uses_all.any() and (most := counts[uses_all].max()) > max(tried, default=0):
        tried.update(sorted(budget for budget in budgets if budget >= most)[:1])
    each = (
        runs[(runs["labeled"] == budget) | (uses_all & (counts <= budget))].assign(labeled=budget)
        for budget in sorted(tried)
    )
    runs = pd.concat([*each] or [runs.iloc[:0]], ignore_index=True)
    runs = runs[runs.groupby("dataset")["labeled"].transform("nunique") == len(tried)]
    return runs.assign(labeled=runs["labeled"].astype("category"))


def _labels_needed(runs: pd.DataFrame, column: str, gap: float) -> pd.DataFrame:
    """Find the least budget from which on the mean DEO is under the gap, by a rule of some use."""
    by = ["entrant", column, "labeled"]
    deo, accuracy, majority = (
        estimated(cells_of(runs, by, metric)) for metric in ("deo", "accuracy", "majority_share")
    )
    has_result = 2 * deo["valid_seeds"] > deo["seeds"]
    # Accepting almost no one, or tossing a coin, closes the gap without being quite constant.
    gain = accuracy["estimate"] - majority["estimate"]
    best_gain = gain.where(has_result).groupby([deo[column], deo["labeled"]]).transform("max")
    is_useful = (gain > 1e-9) & (gain >= best_gain / 2)
    is_useful &= deo["constant_share"] <= MOST_CONSTANT_SHARE
    cells = deo[by].assign(
        accuracy=accuracy["estimate"],
        has_result=has_result,
        is_enough=has_result & is_useful & (deo["estimate"] < gap),
    )
    falling = cells.iloc[::-1].groupby(by[:2])
    least = cells[falling["is_enough"].cummin().iloc[::-1]].groupby(by[:2]).first()
    found = falling["has_result"].first().map({True: np.inf, False: np.nan})
    labels = least["labeled"].astype(float).reindex(found.index).fillna(found)
    return pd.DataFrame({"labels": labels, "accuracy": least["accuracy"].reindex(found.index)})


def _ranks(runs: pd.DataFrame) -> pd.DataFrame:
    """Rank the entrants by DEO and by accuracy on each split. A lost or constant run is last."""
    splits = ["side", "dataset", "labeled", "seed"]
    losses = pd.DataFrame({"deo": runs["deo"], "error": 1 - runs["accuracy"]}).round(12)
    losses = losses.mask(runs["constant"].astype(bool), axis="index").fillna(np.inf)
    losses = losses.groupby([runs[column] for column in (*splits, "entrant")]).mean()
    # A split that some entrant was not run on would flatter the others.
    losses = losses[losses.groupby(splits)["deo"].transform("size") == runs["entrant"].nunique()]
    ranks = losses.groupby(splits).rank().mean(axis="columns")
    by_seed = ranks.groupby(["entrant", "side", "seed"]).mean().unstack("seed")
    found = pd.DataFrame({"rank": by_seed.mean(axis="columns"), "place": 0, "tied": False})
    for _, rest in by_seed.groupby("side"):
        next_place = 1
        while len(rest):
            leaders = rest.index[np.array(tied_with_best(list(rest.to_numpy())))]
            found.loc[leaders, "place"], found.loc[leaders, "tied"] = next_place, len(leaders) > 1
            next_place, rest = next_place + len(leaders), rest.drop(leaders)
    return found
