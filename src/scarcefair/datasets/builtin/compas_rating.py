"""COMPAS, with the tool's own rating as the label."""

from scarcefair.datasets.builtin._shared import COMPAS_CARD, read_compas
from scarcefair.datasets.contract import Fetch, RawData, dataset


@dataset
def compas_rating(fetch: Fetch, *, group: str = "african_american") -> RawData:
    """Broward County defendants: a COMPAS rating above Low."""
    table, groups = read_compas(fetch, group)
    features = table[["two_year_recid", "priors_count", "sex"]].assign(
        over_45=table["age_cat"] == "Greater than 45",
        under_25=table["age_cat"] == "Less than 25",
        misdemeanour=table["c_charge_degree"] == "M",
    )
    card = {
        **COMPAS_CARD,
        "Positive label": "COMPAS rated the defendant Medium or High.",
        "Caveats": (
            "This is the task in the research code of Donini et al. (2018). It imitates the tool, "
            "and later recidivism is among its inputs: it is a benchmark, not a risk model."
        ),
    }
    return RawData(features, table["score_text"] != "Low", groups, card)
