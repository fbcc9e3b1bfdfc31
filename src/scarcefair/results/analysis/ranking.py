"""Contests between cells that are alike but for the method: their winners, and mean ranks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from scarcefair.results.analysis.statistics import tied_with_best
from scarcefair.results.analysis.studies import StudyRuns, numbered


def contested(cells: pd.DataFrame, alike: Sequence[str], study: StudyRuns) -> pd.DataFrame:
    """Let the cells of each metric that agree in `alike` compete. Oracles stay out.

    Three columns are added:

    - `best`: a paired test cannot tell the cell from the one with the lowest loss.
    - `ahead`: the share of the others that beat it, a tie counting half. NaN outside any contest.
    - `aside`: most of its runs are constant, or half of its seeds are lost. Its mean then says
      little of the method, so it is never the best and is ranked last.
    """
    field = cells[cells["metric"].map(study.competes).astype(bool) & ~cells["oracle"]]
    contest = numbered(field, [*alike, "metric"])
    sign = field["metric"].map(study.loss_sign).astype(int)
    aside = (field["constant_share"] > 0.5) | (2 * field["valid_seeds"] <= field["seeds"])
    best = pd.Series(False, cells.index)
    for _, losses in (sign * field["by_seed"])[~aside & (field["seeds"] > 1)].groupby(contest):
        if len(losses) > 1:
            best[losses.index] = np.array(tied_with_best(losses.tolist()))
    means = (sign * field["estimate"]).round(12).mask(aside, np.inf).groupby(contest)
    ahead = (means.rank() - 1) / (means.transform("size") - 1)
    return cells.assign(best=best, ahead=ahead, aside=aside.reindex(cells.index, fill_value=False))


def mean_ranks(cells: pd.DataFrame, entrant: Sequence[str]) -> pd.DataFrame:
    """Return a row for each entrant and metric, the best `overall` first.

    Ranks are averaged within each dataset and then across them. A contest that lacks some
    entrants is stretched to the whole field.
    """
    cells = cells.assign(entrant=numbered(cells, entrant))
    cells = cells.assign(rank=1 + cells["ahead"] * (cells["entrant"].nunique() - 1))
    keys = ["entrant", "metric"]
    ranks = cells.groupby(keys, sort=False).agg(
        **{column: (column, "first") for column in entrant},
        best=("best", "sum"),
        contests=("best", "size"),
        set_aside=("aside", "sum"),
    )
    ranks["rank"] = cells.groupby([*keys, "dataset_name"])["rank"].mean().groupby(keys).mean()
    ranks["overall"] = ranks.groupby("entrant")["rank"].transform("mean")
    return ranks.reset_index().sort_values(["overall", "entrant"], kind="stable")
