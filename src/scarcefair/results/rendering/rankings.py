"""The sheet of a table's overall ranking."""

import pandas as pd

from scarcefair.results.analysis.ranking import mean_ranks
from scarcefair.results.analysis.studies import numbered
from scarcefair.results.rendering import wording
from scarcefair.results.rendering.sheet import Block, Entry, Sheet
from scarcefair.results.rendering.wording import Names

_HOW_TO_READ = (
    "Mean rank, 1 being the best: first within each dataset, then across them. A contest that "
    "lacks some entries is stretched to the whole field. Overall is the mean over the metrics.",
    "In brackets: the contests in which a paired test could not tell it from the best. Oracles "
    "are left out.",
)


def ranking_sheet(
    table: Sheet, field: pd.DataFrame, entrant: list[str], names: Names, caveats: list[str]
) -> Sheet:
    """Rank the combinations of `entrant`, from the table's cells that were in a contest."""
    ranks, metrics = mean_ranks(field, entrant), list(field["metric"].unique())
    facts = {"oracle": "any", "blind": "any", "constant_share": "mean"}
    traits = field.groupby(numbered(field, entrant)).agg(facts).to_dict("index")
    rows, last = [], []
    for number, own in ranks.groupby("entrant", sort=False):
        key = own[entrant].to_dict("records")[0]
        marks = wording.traits(traits[number], all_blind=bool(field["blind"].all()))
        marks += wording.constant(traits[number]["constant_share"])
        figures = {
            rank["metric"]: Entry(f"{rank['rank']:.2f}", f"({rank['best']} of {rank['contests']})")
            for rank in own.to_dict("records")
        }
        row = [Entry(wording.label(column, key[column], names, bare=True)) for column in entrant]
        row.append(Entry(f"{own['overall'].iloc[0]:.2f}", marks=marks))
        rows.append(row + [figures.get(metric, Entry(wording.EMPTY)) for metric in metrics])
        if aside := own["set_aside"].sum():
            contests = own["contests"].sum()
            last.append(f"{wording.describe(key, names)} in {aside} of {contests} contests")
    said = [*_HOW_TO_READ, *caveats, *wording.legend(e.marks for row in rows for e in row)]
    if last:
        said.append(f"Ranked last, with most runs constant or half lost: {'; '.join(last)}.")
    return Sheet(
        name=f"{table.name}-ranking",
        title=f"{table.title}: overall ranking",
        origin=table.origin,
        headings=[("", wording.heading(c, names)) for c in (*entrant, "overall", *metrics)],
        n_labels=len(entrant),
        blocks=[Block("", rows)],
        notes=said,
        data=ranks[[*entrant, "metric", "rank", "best", "contests", "set_aside"]],
    )
