"""The two tasks that folktables defines on the American Community Survey."""

import pandas as pd

from scarcefair.datasets.builtin._shared import GITHUB, race_groups
from scarcefair.datasets.contract import Fetch, RawData, RemoteFile, choose, two_groups

FOLDER = f"{GITHUB}/dssg/aequitas/4dc71c69cdf15f3dfa53638665d722f5f1763bad/datasets/FolkTables"
RACES = {0: "White", 1: "Black", 5: "Asian"}
"""The files hold the Census Bureau's code less one."""
CARD = {
    "Credit": "US Census Bureau; the task is Ding, Hardt, Miller and Schmidt's (folktables, 2021).",
    "Licence": "US public records. The file is from Aequitas (MIT).",
}


def read_task(
    fetch: Fetch, file: RemoteFile, label: str, ordered: list[str], group: str, card: dict[str, str]
) -> RawData:
    """Read one task. Every feature but the `ordered` ones is a code, and so a category."""
    table = pd.read_parquet(fetch(file))
    groups = race_groups(table["RAC1P"].map(RACES).fillna("other"))
    groups["sex"] = two_groups(table["SEX"] == 2, "female", "male")
    chosen = choose("group", group, groups)
    table = table.loc[chosen.index]
    codes = table.columns.difference([label, *ordered])
    table[codes] = table[codes].astype("int64").astype("category")
    filters = "The fifth of the task's rows that Aequitas holds out for testing."
    if group == "white_or_black":
        filters += " People of any other race, or of several, are dropped."
    return RawData(table, table[label], chosen, {**CARD, "Filters": filters, **card})
