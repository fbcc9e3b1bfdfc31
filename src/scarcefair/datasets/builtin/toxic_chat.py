"""ToxicChat, version 0124."""

from scarcefair.datasets.builtin._shared import UNTRIED, read_parts
from scarcefair.datasets.contract import Fetch, RawData, RemoteFile, dataset
from scarcefair.datasets.text.terms import mention_groups

FOLDER = (
    "https://huggingface.co/datasets/lmsys/toxic-chat/resolve"
    "/29df8e4dba60e1f4af4b4075c0705c5b313548a8/data/0124"
)
FILES = {
    part: RemoteFile(f"{FOLDER}/toxic-chat_annotation_{part}.csv", f"sha256:{sha256}")
    for part, sha256 in {
        "train": "702eb9b7cac96c3c35e28b9b95855a71f26f21afba8666f9d243f1fa469e81ed",
        "test": "3c2e49889626f7738dca0a29bface0ba0a0595b2ffdd17f0e02f19df7c3c4c9b",
    }.items()
}
CARD = {
    "Credit": "Lin et al. (2023), with their annotators.",
    "Licence": "CC BY-NC 4.0: no commercial use.",
    "Positive label": "The user's prompt was marked toxic.",
    "Filters": "None. The model's answers are no features.",
    "Caveats": f"Few prompts mention a term, so the gaps are mostly noise. {UNTRIED}",
}


@dataset(text=True)
def toxic_chat(fetch: Fetch, *, group: str = "sexuality", whole_words: bool = False) -> RawData:
    """Prompts to a chatbot: toxic or not."""
    table = read_parts(fetch, FILES)
    groups, account = mention_groups(table["user_input"], group, whole_words)
    card = {**CARD, "Groups": account}
    return RawData(table["user_input"], table["toxicity"], groups, card, table["is_test"])
