"""A better eta with which to count positives than the base's own score.

The plug-in rule equalises rates as eta estimates them, so an error in eta becomes a real gap. The
worst is too much weight on the many rows with low scores, which forests and strongly penalised
models both give. So the base only ranks the rows, and eta comes from

    logit(eta) = a_s + b_s * blend + m * (base - companion),

where `base` is the logit of the score, `companion` that of a lightly penalised logistic regression
on the features, and `blend` an average of the two. All are out of sample for the labeled rows.
The prior centres on a = m = 0 and b = 1. It is narrow and leans on the companion, since a few
labels estimate a gap worse than a simple model does. Where the labels contradict it, Bayes' rule
moves the weight to a wider prior, or to the base. The constants were chosen on Adult and COMPAS.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from scarcefair.arrays import Floats, Ints, Matrix
from scarcefair.methods.batch.laplace import fit_logistic
from scarcefair.methods.contract import LabeledScoredRows, Rows, ScoredRows

WIDEST_COMPANION = 500
"""Wider features, such as hashed words, get no companion: the base stands in for it."""

_SCORE_MARGIN = 0.001  # keeps the logits of a forest's unanimous votes finite

# Prior standard deviations. That of the features is for their summed effect on the logit.
_COMPANION_INTERCEPT, _COMPANION_GROUP, _COMPANION_FEATURES = 3.0, 0.5, 5.5
_MIX, _SHARED_INTERCEPT, _SHARED_SLOPE, _GROUP_INTERCEPT, _GROUP_SLOPE = 0.1, 0.3, 0.05, 0.1, 0.05

# Each alternative, with its prior probability.
_WIDENINGS = {1: 0.9, 5: 0.1}
_BASE_SHARES = {0.1: 0.9, 1.0: 0.1}


@dataclass(frozen=True)
class Companion:
    intercepts: Floats
    weights: Floats

    def __call__(self, rows: Rows) -> Floats:
        return np.asarray(rows.X @ self.weights + self.intercepts[rows.group])


@dataclass(frozen=True)
class Calibration:
    companion: Companion | None
    coefficients: Floats
    """For each group: the intercept, the base's weight and the companion's."""

    def __call__(self, rows: ScoredRows) -> Floats:
        """Return eta for each row."""
        base = _logit(rows.score)
        companion = self.companion(rows) if self.companion else base
        intercept, on_base, on_companion = self.coefficients.take(rows.group, axis=1)
        return np.asarray(expit(intercept + on_base * base + on_companion * companion))


def fit_calibration(
    labeled: LabeledScoredRows, n_groups: int, *, companion: bool = True
) -> Calibration:
    """Fit to labeled rows whose scores come from models that did not see them."""
    members = np.eye(n_groups)[labeled.group]
    base = _logit(labeled.score)
    fitted, left_out = None, base
    if companion and 0 < labeled.X.shape[1] <= WIDEST_COMPANION:
        fitted, left_out = _fit_companion(labeled.X, members, labeled.label)

    counts = [1, 1, 1, n_groups, n_groups]
    mean = np.repeat([0.0, 0.0, 1.0, 0.0, 0.0], counts)
    spread = np.repeat(
        [_MIX, _SHARED_INTERCEPT, _SHARED_SLOPE, _GROUP_INTERCEPT, _GROUP_SLOPE], counts
    )
    maps, log_beliefs = [], []
    for share, share_chance in (_BASE_SHARES if fitted else {1.0: 1.0}).items():
        blend = share * base + (1 - share) * left_out
        shared = [base - left_out, np.ones(len(blend)), blend]
        design = np.column_stack([*shared, members, members * blend[:, None]])
        for widening, chance in _WIDENINGS.items():
            fit = fit_logistic(design, labeled.label, mean, spread * widening)
            mix, by_group = fit.coefficients[0], fit.coefficients[3:].reshape(2, n_groups)
            intercepts, slopes = fit.coefficients[1:3, None] + by_group
            maps.append([intercepts, share * slopes + mix, (1 - share) * slopes - mix])
            log_beliefs.append(np.log(share_chance * chance) + fit.log_evidence)
    return Calibration(fitted, np.average(maps, axis=0, weights=softmax(log_beliefs)))


def _fit_companion(X: Matrix, members: Floats, label: Ints) -> tuple[Companion, Floats]:
    """Return the companion, and its leave-one-out logits."""
    X = np.asarray(X if isinstance(X, np.ndarray) else X.toarray(), dtype=float)
    centre, scale = X.mean(axis=0), np.sqrt(X.var(axis=0).sum()) or 1.0
    design = np.column_stack([np.ones(len(X)), members, X - centre])
    spread = np.repeat(
        [_COMPANION_INTERCEPT, _COMPANION_GROUP, _COMPANION_FEATURES / scale],
        [1, members.shape[1], X.shape[1]],
    )
    fit = fit_logistic(design, label, np.zeros(len(spread)), spread)
    shared, by_group, weights = np.split(fit.coefficients, [1, 1 + members.shape[1]])
    companion = Companion(shared + by_group - centre @ weights, weights)
    return companion, fit.left_out_logits(design, label)


def _logit(score: Floats) -> Floats:
    return np.asarray(logit(_SCORE_MARGIN + (1 - 2 * _SCORE_MARGIN) * score))
