"""US mortgages, as reported under the Home Mortgage Disclosure Act."""

import pandas as pd

from scarcefair.datasets.builtin._shared import GITHUB, race_groups
from scarcefair.datasets.contract import Fetch, RawData, RemoteFile, choose, dataset, two_groups

FILE = RemoteFile(
    f"{GITHUB}/jphall663/GWU_rml/040d569878b36408ebb94b6d408661e330754f65"
    "/assignments/data/hmda_train_preprocessed.zip",
    "sha256:74b1c145b692f7f97814ddab2989b4ade7a5f4c384c3f8c0f84ae482f226add8",
)
FEATURES = [
    *("term_360", "conforming", "debt_to_income_ratio_missing", "loan_amount_std"),
    *("loan_to_value_ratio_std", "no_intro_rate_period_std", "intro_rate_period_std"),
    *("property_value_std", "income_std", "debt_to_income_ratio_std"),
]
RACES = {"white": "White", "black": "Black", "asian": "Asian", "amind": "other", "hipac": "other"}
CARD = {
    "Credit": "US public records, as extracted for Patrick Hall's course on responsible learning.",
    "Licence": "CC BY 4.0.",
    "Positive label": "The loan was high-priced.",
    "Filters": (
        "Borrowers in none of the groups, or whose group is not recorded, are dropped. Race, "
        "ethnicity, sex and age are no features."
    ),
    "Caveats": (
        "A positive is the harmful outcome. It is the price of a loan that was made, not a denial. "
        "The publisher standardised the features over the whole file."
    ),
}


@dataset
def hmda(fetch: Fetch, *, group: str = "white_or_black") -> RawData:
    """US mortgages: a high-priced loan."""
    table = pd.read_csv(fetch(FILE))
    race = table[list(RACES)].dropna().idxmax(axis="columns").map(RACES)
    female = table["female"].dropna()
    groups = race_groups(race)
    groups["sex"] = two_groups(female == 1, "female", "male")
    chosen = choose("group", group, groups)
    table = table.loc[chosen.index]
    return RawData(table[FEATURES], table["high_priced"], chosen, CARD)
