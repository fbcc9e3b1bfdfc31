"""Groups made of the texts that mention an identity term, as in Jung and Wang (2024)."""

import pandas as pd

from scarcefair.datasets.contract import choose, two_groups
from scarcefair.errors import InputError

TERMS = {
    "sexuality": "gay|lesbian|bisexual|homosexual|straight|heterosexual",
    "race": (
        "african|black|white|european|hispanic|latino|latina|latinx|mexican|canadian|american"
        "|asian|indian|middle eastern|chinese|japanese"
    ),
    "religion": "christian|muslim|jewish|buddhist|catholic|protestant|sikh|taoist",
}


def mention_groups(texts: pd.Series, topic: str, whole_words: bool) -> tuple[pd.Series, str]:
    """Return each text's group, and the card's account of it."""
    terms = choose("group", topic, TERMS)
    if not isinstance(whole_words, bool):
        raise InputError(f"whole_words must be true or false, not {whole_words!r}.")
    mentions = texts.str.contains(rf"\b(?:{terms})\b" if whole_words else terms, case=False)
    account = (
        f"Whether the text holds one of these, in any case and "
        f"{'as a whole word' if whole_words else 'even inside a longer word'}: "
        f"{terms.replace('|', ', ')}. Mentioning a term is not belonging to a group."
    )
    return two_groups(mentions, f"mentions {topic}", "no mention"), account
