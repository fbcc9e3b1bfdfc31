"""`group_metrics`: the metrics of a user's own predictions, by name and with intervals."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from scarcefair import inputs
from scarcefair.arrays import Floats
from scarcefair.errors import InputError
from scarcefair.metrics.counts import Metrics, confusion_counts
from scarcefair.metrics.criteria import MAIN_METRICS, RATES_OF


class GroupMetrics(Metrics):
    """What `group_metrics` returns.

    Attributes
    ----------
    accuracy, f1 : float
    deo, eod, dp : float
        The gap in true positive rates, that plus the gap in false positive rates, and the gap in
        positive rates. A gap is the largest of the groups' rates minus the smallest.
    by_group : DataFrame
    undefined : dict
        The reason for each metric that is NaN.
    is_constant : bool
        All predictions are the same.
    """

    def __init__(
        self,
        counts: Floats,
        groups: inputs.GroupNames,
        pos_label: Any,
        effective_rows: Floats | None = None,
    ) -> None:
        super().__init__(counts, effective_rows)
        self.groups = groups
        self.pos_label = pos_label

    @property
    def by_group(self) -> pd.DataFrame:
        """Each group's size and rates."""
        return self.table_by_group(self.groups)

    @property
    def undefined(self) -> dict[str, str]:
        reasons = {"f1": "no label or prediction is positive"} if np.isnan(self.f1) else {}
        for rates, kind, gaps in (
            (self.fpr, "negative", ["eod"]),
            (self.tpr, "positive", ["deo", "eod"]),
        ):
            if empty := [repr(self.groups[g]) for g in np.flatnonzero(np.isnan(rates))]:
                reasons |= dict.fromkeys(gaps, f"no {kind} label in group {', '.join(empty)}")
        return reasons

    def intervals(
        self, level: float = 0.95, *, n_resamples: int = 1000, random_state: int | None = 0
    ) -> pd.DataFrame:
        """Return bootstrap intervals: a row for each metric, with `value`, `low` and `high`.

        Resampling rows is drawing the counts from a multinomial, at a cost that does not depend on
        the number of rows. Accuracy and F1 get percentile intervals. For a gap those would never
        reach 0, even for a fair rule. Its interval is instead the gap plus or minus the `level`
        quantile of the spread of the groups' errors, which is conservative beyond two groups.
        """
        if not 0 < level < 1 or n_resamples < 1:
            raise InputError("level must lie between 0 and 1, and n_resamples must be positive.")
        rows_in, rng = self.effective_rows, np.random.default_rng(random_state)
        draws = rng.multinomial(round(rows_in.sum()), rows_in.ravel() / rows_in.sum(), n_resamples)
        weight = self.counts / np.maximum(rows_in, 1e-300)
        resampled = Metrics(draws.reshape(-1, *weight.shape) * weight)
        rows = []
        for name in MAIN_METRICS:
            value = getattr(self, name)
            if rates := RATES_OF.get(name):
                errors = [getattr(resampled, rate) - getattr(self, rate) for rate in rates]
                # A draw that leaves a rare group empty still speaks for the other groups.
                spread = np.ptp(np.nan_to_num(errors), axis=-1).sum(axis=0)
                margin = np.quantile(spread, level)
                ends = np.clip([value - margin, value + margin], 0, len(rates))
            elif np.isnan(value):
                ends = np.full(2, np.nan)
            else:
                ends = np.nanquantile(getattr(resampled, name), [0.5 - level / 2, 0.5 + level / 2])
            rows.append([value, *ends])
        return pd.DataFrame(rows, index=list(MAIN_METRICS), columns=["value", "low", "high"])

    def __repr__(self) -> str:
        lines = [f"{self.counts.sum():,.0f} rows; the positive label is {self.pos_label!r}"]
        if self.is_constant:
            lines.append("A constant predictor: its gaps are 0 because it tells no rows apart")
        undefined = self.undefined
        for name in MAIN_METRICS:
            note = undefined.get(name)
            if note is None and name in RATES_OF:
                note = f"noise floor {self.noise_floor(name):.3f}"
            lines.append(f"{name:<9}{getattr(self, name):.3f}" + (f"  ({note})" if note else ""))
        return "\n".join([*lines, self.by_group.to_string(float_format="%.3f", max_rows=20)])


def group_metrics(
    y: Any,
    predicted: Any,
    *,
    sensitive_features: Any,
    pos_label: Any = None,
    sample_weight: Any = None,
) -> GroupMetrics:
    """Measure the accuracy and the fairness of predictions.

    Parameters
    ----------
    y, predicted : array-like of shape (n_rows,)
        True and predicted labels: 0 and 1, -1 and 1, booleans or strings.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group. Several columns give their intersections.
    pos_label : optional
        The positive label. By default, the later of the two in sorted order.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts. Only the ratios matter: intervals and noise floors go by the
        effective number of rows.

    Returns
    -------
    GroupMetrics

    Notes
    -----
    DEO is as in Donini et al. (2018). EOd is the sum of two gaps, as in Jung and Wang (2024),
    where fairlearn takes the larger of them.

    Examples
    --------
    >>> y, predicted = [1, 1, 0, 1, 1, 0], [1, 1, 0, 1, 0, 0]
    >>> group_metrics(y, predicted, sensitive_features=["a", "a", "a", "b", "b", "b"])
    6 rows; the positive label is 1
    accuracy 0.833
    f1       0.857
    deo      0.500  (noise floor 0.345)
    eod      0.500  (noise floor 0.345)
    dp       0.333  (noise floor 0.326)
       rows  positives  accuracy   tpr   fpr  positive_rate
    a     3          2     1.000 1.000 0.000          0.667
    b     3          2     0.667 0.500 0.000          0.333
    """
    inputs.check_aligned(
        y=y, predicted=predicted, sensitive_features=sensitive_features, sample_weight=sample_weight
    )
    group, names = inputs.encode_groups(sensitive_features)
    inputs.check_comparable(names)
    label, decisions, positive = inputs.encode_outcomes(y, predicted, pos_label)
    count = partial(confusion_counts, label, decisions, group, len(names))
    if (weight := inputs.check_weights(sample_weight)) is None:
        return GroupMetrics(count(), names, positive)
    counts = count(weight)
    # Unequal weights leave each cell with fewer rows' worth of evidence (Kish 1965).
    return GroupMetrics(counts, names, positive, counts**2 / np.maximum(count(weight**2), 1e-300))
