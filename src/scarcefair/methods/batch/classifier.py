"""A fair classifier from a few labeled and many unlabeled rows."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from scarcefair.arrays import Floats, Ints
from scarcefair.errors import InputError
from scarcefair.inputs import (
    MISSING,
    check_aligned,
    encode_groups,
    encode_labels,
    match_groups,
    select_groups,
)
from scarcefair.methods.batch.blind import Beliefs, blind_rule
from scarcefair.methods.batch.calibration import fit_calibration
from scarcefair.methods.batch.curves import check_comparable, group_curves
from scarcefair.methods.batch.estimator import FairEstimator
from scarcefair.methods.batch.features import Features, GroupColumns, as_rows, take
from scarcefair.methods.batch.group_guess import GroupGuess, fit_membership
from scarcefair.methods.batch.scorer import Scorer, encode_targets, new_base
from scarcefair.methods.batch.thresholds import Goal, best_thresholds, plug_in_thresholds
from scarcefair.methods.contract import LabeledScoredRows, ScoredRows


class FairClassifier(ClassifierMixin, FairEstimator):  # type: ignore[misc]
    """Fit a classifier on the labeled rows, and use the unlabeled ones to make it fair.

    Rows whose y is NaN, None or `pd.NA` are unlabeled. They need their group, and serve to set each
    group's threshold.

    Parameters
    ----------
    estimator : classifier with `predict_proba`, optional
        It sees X as given, so put any preprocessing in a pipeline here. Wrap a model that is
        already fitted in `FrozenEstimator`, and label only rows that it was not fitted on, or
        none. The default is logistic regression, which takes text categories and gaps.
    sensitive : column or list of columns, optional
        Where X holds the group. Otherwise pass `sensitive_features` to `fit` and `predict`.
    criterion, tolerance, randomized
        As for `FairThresholder`.
    calibrate : bool
        Correct the scores on the labeled rows before estimating rates from them, at the cost of
        five more fits of the estimator. False gives the rule of Chzhen et al. (2019).
    blind : bool
        Predict without the group, at some cost in accuracy.
    pos_label : label, optional
        The class whose rates are equalised. By default, the later in sorted order.
    random_state : int or None
        Seeds a randomised rule, and the estimator wherever it has no seed of its own.

    Attributes
    ----------
    estimator_ : classifier
        The fitted estimator. Unless frozen, it was given 1 for the positive class and else 0.
    classes_ : ndarray
    groups_, thresholds_, gap_, accuracy_, theta_
        As for `FairThresholder`. A blind rule has no thresholds.

    References
    ----------
    Chzhen, Denis, Hebiri, Oneto and Pontil, "Leveraging Labeled and Unlabeled Data for Consistent
    Fair Binary Classification", NeurIPS 2019.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"income": np.arange(200.0), "sex": ["f", "m"] * 100})
    >>> y = pd.Series(np.where(X.income > 100, "repaid", "defaulted")).where(X.index % 5 == 0)
    >>> fair = FairClassifier(sensitive="sex").fit(X, y)
    >>> fair.predict(X.iloc[[3, 198]]).tolist()
    ['defaulted', 'repaid']
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Any = None,
        criterion: str = "equal_opportunity",
        tolerance: float = 0.0,
        calibrate: bool = True,
        blind: bool = False,
        randomized: bool = False,
        pos_label: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.sensitive = sensitive
        self.criterion = criterion
        self.tolerance = tolerance
        self.calibrate = calibrate
        self.blind = blind
        self.randomized = randomized
        self.pos_label = pos_label
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Self:
        """Fit the estimator and the rule. Only a frozen estimator can do without y."""
        goal = Goal(self.criterion, self.tolerance, self.randomized)
        X, y = self._checked(X, reset=True), None if y is None else as_rows(y)
        base = new_base(self.estimator, X, self.random_state)
        check_aligned(X=X, y=y, sensitive_features=sensitive_features)
        label, self._outcomes = encode_targets(base, y, X.shape[0], self.pos_label)
        self.classes_ = np.sort(self._outcomes)
        group, self.groups_ = encode_groups(*self._groups(X, sensitive_features))
        check_comparable(self.groups_)

        labeled, unlabeled = np.flatnonzero(label != MISSING), np.flatnonzero(label == MISSING)
        columns = GroupColumns.of(X, self.sensitive)
        scorer = Scorer(base, self._outcomes[1], columns, self.groups_ if self.blind else ())
        self._scorer = scorer.refitted(take(X, labeled), label[labeled])
        self.estimator_ = self._scorer.model
        wants_companion = self.calibrate and not self._scorer.is_frozen
        self._features = Features.fit(X, columns, self.estimator_, wants_companion, self.blind)

        # The paper's rule reads the labeled rows only if a group has no unlabeled one.
        if not self.calibrate and np.bincount(group[unlabeled], minlength=len(self.groups_)).all():
            labeled = labeled[:0]
        scores = np.hstack(
            [
                self._scorer.out_of_fold(take(X, labeled), label[labeled]),
                self._scorer(take(X, unlabeled)),
            ]
        )
        pool = np.concatenate([labeled, unlabeled])
        features, group = self._features(take(X, pool)), group[pool]
        own = np.broadcast_to(scores, (len(self.groups_), len(pool)))[group, np.arange(len(pool))]

        calibration = None
        if self.calibrate and (n := len(labeled)):
            seen = LabeledScoredRows(features[:n], group[:n], own[:n], label[labeled])
            calibration = fit_calibration(seen, len(self.groups_), companion=wants_companion)
        if self.blind:
            self._guess = GroupGuess(fit_membership(features, group), calibration)
            self._fit_blind(self._guess(features, scores), group, goal)
        else:
            eta = calibration(ScoredRows(features, group, own)) if calibration else None
            curves = group_curves(own, group, self.groups_, goal.criterion, eta)
            solve = best_thresholds if calibration else plug_in_thresholds
            self._adopt_thresholds(solve(curves, goal), goal, curves)
        return self

    def predict(self, X: Any, *, sensitive_features: Any = None) -> NDArray[Any]:
        """Return a fair prediction for each row, in the labels that `fit` was given."""
        chance = self._chance(X, sensitive_features)
        return self._outcomes[self._draw(chance)]

    def positive_chance(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Return the probability of a positive prediction: a fraction only if randomised."""
        return np.asarray(self._chance(X, sensitive_features), dtype=float)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> float:
        """Return the expected accuracy on the rows that have a label."""
        chance = self.positive_chance(X, sensitive_features=sensitive_features)
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        label, _ = encode_labels(y, classes=self._outcomes, allow_missing=True)
        weight = (label != MISSING) * (1.0 if sample_weight is None else np.asarray(sample_weight))
        if not weight.any():
            raise InputError("y has no label to score. Cross-validate with PartlyLabeledKFold.")
        return float(np.average(1 - abs(label - chance), weights=weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        accepted = None if self.estimator is None else get_tags(self.estimator).input_tags
        tags.input_tags.sparse = accepted is None or accepted.sparse
        tags.input_tags.allow_nan = accepted is None or accepted.allow_nan
        return tags

    def _fit_blind(self, guessed: tuple[Floats, Floats], group: Ints, goal: Goal) -> None:
        eta, membership = guessed
        # Rates are counted by the true groups, so a poor guess costs accuracy and not fairness.
        judge = Beliefs.from_groups(eta, np.eye(len(self.groups_))[:, group])
        solve = partial(blind_rule, Beliefs.from_groups(eta, membership), self.groups_, judge=judge)
        self._adopt(solve(goal), goal, solve)

    def _chance(self, X: Any, sensitive_features: Any) -> Any:
        check_is_fitted(self, "gap_")
        if self.thresholds_ is None:
            X = self._checked(self._scorer.columns.filled(as_rows(X), self.groups_[0]), reset=False)
            return self._rule(Beliefs.from_groups(*self._guess(self._features(X), self._scorer(X))))
        X = self._checked(X, reset=False)
        check_aligned(X=X, sensitive_features=sensitive_features)
        values, argument = self._groups(X, sensitive_features)
        group = match_groups(values, self.groups_, argument)
        return self._rule(self._scorer(X)[0], group)

    def _groups(self, X: Any, sensitive_features: Any) -> tuple[Any, str]:
        """Return the groups, and what to call them in an error."""
        argument = "sensitive_features" if self.sensitive is None else f"X[{self.sensitive!r}]"
        return select_groups(X, self.sensitive, sensitive_features), argument

    def _checked(self, X: Any, *, reset: bool) -> Any:
        X = as_rows(X)
        if not reset and X.ndim == 1 and hasattr(self, "n_features_in_"):
            raise InputError("X is one-dimensional. Reshape your data into rows, as in fit.")
        return validate_data(self, X, reset=reset, skip_check_array=True)
