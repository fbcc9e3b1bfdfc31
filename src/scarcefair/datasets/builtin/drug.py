"""Drug consumption."""

import pandas as pd

from scarcefair.datasets.builtin._shared import UCI
from scarcefair.datasets.contract import Fetch, RawData, RemoteFile, choose, dataset, two_groups

FILE = RemoteFile(
    f"{UCI}/00373/drug_consumption.data",
    "sha256:90b8cf500b07ad455baf9fe1dc519998c75a1df6d87f6bd7069176f0826ea8c1",
)
FEATURES = [
    *("age", "sex", "education", "country", "ethnicity", "neuroticism", "extraversion"),
    *("openness", "agreeableness", "conscientiousness", "impulsiveness", "sensation_seeking"),
]
SUBSTANCES = [
    *("alcohol", "amphetamines", "amyl_nitrite", "benzodiazepine", "caffeine", "cannabis"),
    *("chocolate", "cocaine", "crack", "ecstasy", "heroin", "ketamine", "legal_highs", "lsd"),
    *("methadone", "mushrooms", "nicotine", "semeron", "volatile_substances"),
]
# The publisher replaced every category by a number.
WHITE, FEMALE = -0.31685, 0.48246
COUNTRIES = {0.96082: "UK", -0.57009: "USA"}

CARD = {
    "Credit": "Fehrman, Egan and Mirkes, UCI Machine Learning Repository.",
    "Licence": "CC BY 4.0.",
    "Filters": "Every row is kept. The use of other substances is no feature.",
    "Caveats": "Self-reports in an online survey, which is no sample of any population.",
}


@dataset
def drug(fetch: Fetch, *, label: str = "cannabis", group: str = "white") -> RawData:
    """Survey respondents: never having used a drug."""
    table = pd.read_csv(fetch(FILE), names=["id", *FEATURES, *SUBSTANCES])
    groups = {
        "white": two_groups(table["ethnicity"].round(5) != WHITE, "not White", "White"),
        "sex": two_groups(table["sex"].round(5) == FEMALE, "female", "male"),
        "country": table["country"].round(5).map(COUNTRIES).fillna("other"),
    }
    use = choose("label", label, {name: table[name] for name in SUBSTANCES})
    card = {**CARD, "Positive label": f"Has never used {label.replace('_', ' ')}."}
    return RawData(table[FEATURES], use == "CL0", choose("group", group, groups), card)
