"""COMPAS, with recidivism as the label."""

from scarcefair.datasets.builtin._shared import COMPAS_CARD, read_compas
from scarcefair.datasets.contract import Fetch, RawData, dataset

FEATURES = [
    *("sex", "age", "age_cat", "race", "juv_fel_count", "juv_misd_count", "juv_other_count"),
    *("priors_count", "c_charge_degree"),
]


@dataset
def compas(fetch: Fetch, *, group: str = "african_american") -> RawData:
    """Broward County defendants: rearrest within two years."""
    table, groups = read_compas(fetch, group)
    card = {
        **COMPAS_CARD,
        "Positive label": "Charged with a new offence within two years.",
        "Caveats": "A positive is the harmful outcome. It records arrests, and so policing too.",
    }
    return RawData(table[FEATURES], table["two_year_recid"], groups, card)
