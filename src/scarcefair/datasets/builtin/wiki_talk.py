"""The Wikipedia talk comments as Jung and Wang (2024) used them."""

from scarcefair.datasets.builtin._shared import UNTRIED, WIKIPEDIA_LICENCE, read_parts
from scarcefair.datasets.contract import Fetch, RawData, RemoteFile, dataset
from scarcefair.datasets.text.terms import mention_groups

FOLDER = (
    "https://github.com/conversationai/unintended-ml-bias-analysis/raw"
    "/e02b9f12b63a39235e57ba6d3d62d8139ca5572c/data"
)
FILES = {
    part: RemoteFile(f"{FOLDER}/wiki_{part}.csv", f"git-blob:{blob}")
    for part, blob in {
        "train": "179b9c40401755c6b13f795160b743f4e6977437",
        "dev": "b1d26c52dec9417bd5cef3a43c5234b2a74181ac",
        "test": "14f7929ccc4bd07d5867d33bd7ed933ba02d4736",
    }.items()
}
CARD = {
    "Credit": "Wulczyn, Thain and Dixon, with their raters.",
    "Licence": WIKIPEDIA_LICENCE,
    "Positive label": "Raters found the comment toxic.",
    "Filters": "None. The publisher's development rows count as training rows.",
    "Caveats": UNTRIED,
}


@dataset(text=True)
def wiki_talk(fetch: Fetch, *, group: str = "sexuality", whole_words: bool = False) -> RawData:
    """Wikipedia talk comments in their publisher's split: toxic or not."""
    table = read_parts(fetch, FILES)
    groups, account = mention_groups(table["comment"], group, whole_words)
    card = {**CARD, "Groups": account}
    return RawData(table["comment"], table["is_toxic"], groups, card, table["is_test"])
