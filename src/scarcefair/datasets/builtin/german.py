"""German credit, also called Statlog."""

import pandas as pd

from scarcefair.datasets.builtin._shared import RESPONSIBLY, UCI
from scarcefair.datasets.contract import Fetch, RawData, RemoteFile, choose, dataset, two_groups
from scarcefair.errors import InputError

FILE = RemoteFile(
    f"{UCI}/statlog/german/german.data",
    "sha256:b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871",
    RESPONSIBLY,
)
COLUMNS = [
    *("checking_account", "duration", "credit_history", "purpose", "amount", "savings"),
    *("employed_since", "instalment_rate", "personal_status", "other_debtors", "resident_since"),
    *("property", "age", "other_instalments", "housing", "credits", "job", "dependants"),
    *("telephone", "foreign_worker", "credit"),
]
CARD = {
    "Credit": "Hofmann, UCI Machine Learning Repository.",
    "Licence": "CC BY 4.0.",
    "Filters": "None.",
    "Caveats": (
        "Only 37 applicants are foreign workers, so gaps for that grouping, which is Donini et "
        "al.'s, are mostly noise. The publisher's code table is wrong, and groups follow "
        "Grömping's (2019). By it the file does not give sex: the code that is often read as "
        "female stands for women who are not single together with men who are."
    ),
}


@dataset
def german(fetch: Fetch, *, label: str = "good", group: str = "foreign_worker") -> RawData:
    """German loan applicants: a good credit risk."""
    if group == "sex":
        raise InputError(
            "German credit does not give sex (Grömping 2019). The split that is often called so is "
            "group=personal_status."
        )
    table = pd.read_csv(fetch(FILE), sep=" ", names=COLUMNS)
    is_foreign, is_a92 = table["foreign_worker"] == "A202", table["personal_status"] == "A92"
    groups = {
        "foreign_worker": two_groups(is_foreign, "foreign worker", "not foreign"),
        "personal_status": two_groups(is_a92, "non-single woman or single man"),
        "age": two_groups(table["age"] <= 25, "25 or under", "over 25"),
    }
    positive = table["credit"] == choose("label", label, {"good": 1, "bad": 2})
    card = {**CARD, "Positive label": f"Rated a {label} credit risk."}
    return RawData(table, positive, choose("group", group, groups), card)
