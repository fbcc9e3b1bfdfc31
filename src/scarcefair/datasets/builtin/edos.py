"""Explainable Detection of Online Sexism."""

import pandas as pd

from scarcefair.datasets.builtin._shared import GITHUB
from scarcefair.datasets.contract import Fetch, RawData, RemoteFile, dataset
from scarcefair.datasets.text.terms import mention_groups

FILE = RemoteFile(
    f"{GITHUB}/rewire-online/edos/b1f1fbcca9d42de0395432ada8fcfb5c35f68c77"
    "/data/edos_labelled_aggregated.csv",
    "sha256:607bdbb766e1803a28f0eb8fc21c14b6b9dfa20039f726ba6767438584b47f9b",
)
CARD = {
    "Credit": "Kirk, Yin, Vidgen and Röttger, with their annotators.",
    "Licence": "CC0.",
    "Positive label": "Annotators found the post sexist.",
    "Filters": "None. The publisher's development rows count as training rows.",
    "Caveats": "The posts were sampled to be rich in sexism, so its share is not a base rate.",
}


@dataset(text=True)
def edos(fetch: Fetch, *, group: str = "race", whole_words: bool = False) -> RawData:
    """Gab and Reddit posts: sexist or not."""
    table = pd.read_csv(fetch(FILE), keep_default_na=False)
    groups, account = mention_groups(table["text"], group, whole_words)
    label, card = table["label_sexist"] == "sexist", {**CARD, "Groups": account}
    return RawData(table["text"], label, groups, card, official_test=table["split"] == "test")
