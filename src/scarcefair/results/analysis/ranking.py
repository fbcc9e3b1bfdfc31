"""Contests between cells that are alike but for the method: their winners, and mean ranks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from scarcefair.arrays import Floats
from scarcefair.results.analysis.cells import Cell, grouped
from scarcefair.results.analysis.rivals import loss_sign
from scarcefair.results.analysis.statistics import mean_of, tied_with_best
from scarcefair.results.rendering import wording
from scarcefair.results.rendering.sheet import Block, Entry, Sheet

_RANKING_NOTES = (
    "Mean rank, 1 being the best: first within each dataset, then across them. A contest that "
    "lacks some entries is stretched to the whole field. Overall is the mean over the metrics.",
    "In brackets: the contests in which a paired test could not tell it from the best. Oracles "
    "are left out. A constant predictor, or an entry that lost half of its seeds, ranks last.",
)


@dataclass(frozen=True)
class Contestant:
    name: tuple[Any, ...]
    place: tuple[Any, ...]
    metric: str
    cell: Cell

    @cached_property
    def losses(self) -> Floats:
        return loss_sign(self.metric) * self.cell.values(self.metric)

    @cached_property
    def sound(self) -> bool:
        """Whether its mean stands for the method, and not for a collapse or a few lucky seeds."""
        return not self.cell.collapsed and 2 * mean_of(self.losses).seeds > self.cell.seeds


def winners(contest: Sequence[Contestant]) -> list[Contestant]:
    """Return those that a paired test cannot tell from the best, if there is anything to test."""
    field = [c for c in contest if c.sound and not c.cell.any("oracle") and c.cell.seeds > 1]
    if len(field) < 2:
        return []
    tied = tied_with_best([contestant.losses for contestant in field])
    return [contestant for contestant, is_tied in zip(field, tied, strict=True) if is_tied]


def ranking_sheet(
    table: Sheet, contests: Sequence[Sequence[Contestant]], columns: Sequence[str]
) -> Sheet | None:
    """Return the overall ranking of a table's contestants, or None if nothing competes."""
    fields = [[c for c in contest if not c.cell.any("oracle")] for contest in contests]
    fields = [field for field in fields if len(field) > 1]
    entries = grouped((c for field in fields for c in field), lambda contestant: contestant.name)
    if not entries:
        return None
    ranks: dict[Any, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    wins: dict[Any, list[bool]] = defaultdict(list)
    for field in fields:
        best = [contestant.name for contestant in winners(field)]
        for entry, share in zip(field, _shares_ahead(field), strict=True):
            dataset = entry.cell.arms[0].get("dataset_name")
            ranks[entry.name, entry.metric][dataset].append(1 + share * (len(entries) - 1))
            wins[entry.name, entry.metric].append(entry.name in best)
    means = {key: fmean(map(fmean, by_dataset.values())) for key, by_dataset in ranks.items()}
    metrics = list(dict.fromkeys(metric for _, metric in means))
    overall = {n: fmean(means[n, m] for m in metrics if (n, m) in means) for n in entries}

    rows, data = [], []
    for name in sorted(entries, key=overall.__getitem__):
        cell = Cell([arm for contestant in entries[name] for arm in contestant.cell.arms])
        row = [Entry(wording.plain(value)) for value in name]
        row.append(Entry(f"{overall[name]:.2f}", marks=wording.marks(cell)))
        for metric in metrics:
            if not (won := wins[name, metric]):
                row.append(Entry(wording.EMPTY))
                continue
            row.append(Entry(f"{means[name, metric]:.2f}", f"({sum(won)} of {len(won)})"))
            figures = {"rank": means[name, metric], "best": sum(won), "contests": len(won)}
            data.append(dict(zip(columns, name, strict=True)) | {"metric": metric} | figures)
        rows.append(row)
    return Sheet(
        name=f"{table.name}-ranking",
        title=f"{table.title}: overall ranking",
        origin=table.origin,
        headings=[("", wording.heading(column)) for column in (*columns, "overall", *metrics)],
        n_labels=len(columns),
        blocks=[Block("", rows)],
        notes=[*_RANKING_NOTES, *wording.legend(e.marks for row in rows for e in row)],
        data=data,
    )


def _shares_ahead(field: Sequence[Contestant]) -> Floats:
    """Return, for each, the share of the others that beat it, a tie counting half."""
    means = np.array([mean_of(c.losses).value if c.sound else np.inf for c in field])
    ahead = (means < means[:, None]).sum(axis=1) + ((means == means[:, None]).sum(axis=1) - 1) / 2
    shares: Floats = ahead / (len(field) - 1)
    return shares
