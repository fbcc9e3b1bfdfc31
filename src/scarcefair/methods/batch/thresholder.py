"""Fair thresholds for scores that you already have. It needs no labels."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from scarcefair.arrays import Floats, Ints
from scarcefair.inputs import check_aligned, check_scores, encode_groups, match_groups
from scarcefair.methods.batch.curves import group_curves
from scarcefair.methods.batch.estimator import FairEstimator
from scarcefair.methods.batch.thresholds import Goal, plug_in_thresholds


class FairThresholder(FairEstimator):
    """Turn estimates of P(y = 1) into fair decisions, with a threshold for each group.

    Each group's rates are estimated by counting a row with score eta as eta of a positive, so the
    decisions are as fair as the scores are calibrated within groups. With two groups and the
    defaults this is the rule of Chzhen et al. (2019), solved exactly.

    Parameters
    ----------
    criterion : {"equal_opportunity", "equalized_odds", "demographic_parity"}
        Equalise true positive rates, true and false positive rates, or positive rates.
    tolerance : float
        The gap allowed: the largest rate less the smallest, summed over both for equalized odds.
    randomized : bool
        Let a group mix several thresholds. This closes the gap that single thresholds leave where
        scores are tied, or under equalized odds.
    random_state : int, optional
        Seeds the draws of a randomised rule.

    Attributes
    ----------
    groups_ : tuple
        The groups' names. An intersection is a tuple.
    thresholds_ : dict
        Each group's threshold or, where thresholds are mixed, `{threshold: probability}`.
    gap_, accuracy_ : float
        The gap that remains, and the accuracy, as estimated from the scores given to `fit`.
    theta_ : float or None
        The paper's theta, where its rule applies.

    References
    ----------
    Chzhen, Denis, Hebiri, Oneto and Pontil, "Leveraging Labeled and Unlabeled Data for Consistent
    Fair Binary Classification", NeurIPS 2019.

    Examples
    --------
    >>> scores = [0.9, 0.8, 0.2, 0.1, 0.45, 0.4, 0.1, 0.05]
    >>> sex = ["m", "m", "m", "m", "f", "f", "f", "f"]
    >>> fair = FairThresholder().fit(scores, sensitive_features=sex)
    >>> fair.predict(scores, sensitive_features=sex).tolist()
    [1, 1, 0, 0, 1, 1, 0, 0]
    """

    def __init__(
        self,
        *,
        criterion: str = "equal_opportunity",
        tolerance: float = 0.0,
        randomized: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.tolerance = tolerance
        self.randomized = randomized
        self.random_state = random_state

    def fit(self, scores: ArrayLike, y: None = None, *, sensitive_features: Any) -> Self:
        """Choose the thresholds. `y` is there for scikit-learn's pipelines, and is not read."""
        goal = Goal(self.criterion, self.tolerance, self.randomized)
        check_aligned(scores=scores, sensitive_features=sensitive_features)
        group, names = encode_groups(sensitive_features)
        curves = group_curves(check_scores(scores), group, names, goal.criterion)
        self.groups_ = names
        self._adopt_thresholds(plug_in_thresholds(curves, goal), goal, curves)
        return self

    def predict(self, scores: ArrayLike, *, sensitive_features: Any) -> Ints:
        """Return 1 where a score reaches its group's threshold, and else 0."""
        return self._draw(self._chance(scores, sensitive_features))

    def positive_chance(self, scores: ArrayLike, *, sensitive_features: Any) -> Floats:
        """Return the probability that `predict` gives 1: a fraction only for a randomised rule."""
        return np.asarray(self._chance(scores, sensitive_features), dtype=float)

    def _chance(self, scores: ArrayLike, groups: Any) -> Any:
        check_is_fitted(self, "gap_")
        check_aligned(scores=scores, sensitive_features=groups)
        return self._rule(check_scores(scores), match_groups(groups, self.groups_))
