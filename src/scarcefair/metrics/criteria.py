"""The fairness criteria: the gap that measures each, and the rates that it compares."""

from typing import Literal

from scarcefair.errors import unknown_name

Criterion = Literal["equal_opportunity", "equalized_odds", "demographic_parity"]

GAP_OF = {"equal_opportunity": "deo", "equalized_odds": "eod", "demographic_parity": "dp"}
RATES_OF = {"deo": ("tpr",), "eod": ("tpr", "fpr"), "dp": ("positive_rate",)}
LABELS_OF = {"tpr": [1], "fpr": [0], "positive_rate": [0, 1]}
"""A rate is the accepted share of a group's rows that have these labels."""
ROWS_OF = {"tpr": "positives", "fpr": "negatives", "positive_rate": "rows"}
"""What those rows are called."""

GAPS = tuple(RATES_OF)
"""A constant predictor closes each of these, and each has a noise floor."""
GROUP_RATES = tuple(LABELS_OF)
MAIN_METRICS = ("accuracy", "f1", *GAPS)
"""What a printed summary shows."""


def gap_name(criterion: str) -> str:
    """Return the metric that measures a criterion: `deo`, `eod` or `dp`."""
    if criterion not in list(GAP_OF):
        raise unknown_name("criterion", criterion, GAP_OF)
    return GAP_OF[criterion]


def rates_of(criterion: str) -> tuple[str, ...]:
    """Return the rates that a criterion asks to be equal in all groups."""
    return RATES_OF[gap_name(criterion)]
