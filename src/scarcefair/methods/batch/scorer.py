"""A user's base estimator as a source of scores, in sample, out of fold, or for any group."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from scarcefair.arrays import Floats, Ints
from scarcefair.errors import InputError, UnusableDataError
from scarcefair.inputs import MISSING, GroupNames, check_scores, encode_labels
from scarcefair.methods.batch.features import GroupColumns, take
from scarcefair.methods.encoding import TableEncoder

N_FOLDS = 5


def new_base(estimator: Any, X: Any, seed: int | None) -> Any:
    """Return an unfitted copy, or the default, with a seed wherever the user gave none."""
    if estimator is None:
        logistic = LogisticRegression(solver="newton-cg")
        return logistic if sparse.issparse(X) else make_pipeline(TableEncoder(), logistic)
    if not hasattr(estimator, "predict_proba"):
        raise InputError(
            f"{type(estimator).__name__} has no predict_proba. "
            "Wrap it in sklearn.calibration.CalibratedClassifierCV."
        )
    model = clone(estimator)
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return model.set_params(**dict.fromkeys(unseeded, seed)) if unseeded else model


def encode_targets(base: Any, y: Any, n_rows: int, pos_label: Any) -> tuple[Ints, NDArray[Any]]:
    """Return the labels' codes and the two classes, which a frozen model has settled already."""
    if isinstance(base, FrozenEstimator):
        check_is_fitted(base)
        _, classes = encode_labels(base.classes_, "the estimator's classes", pos_label=pos_label)
        if y is None:
            return np.full(n_rows, MISSING), classes
        return encode_labels(y, classes=classes, allow_missing=True)
    if y is None:
        raise InputError(
            "FairClassifier requires y to be passed, but the target y is None. "
            "If the estimator is fitted already, wrap it in sklearn.frozen.FrozenEstimator."
        )
    return encode_labels(y, pos_label=pos_label, allow_missing=True)


@dataclass(frozen=True)
class Scorer:
    """Gives scores with shape (1, rows) or, if there are groups to suppose, (groups, rows)."""

    model: Any
    positive: Any
    """The user's label for the positive class, which a frozen model goes by."""
    columns: GroupColumns
    supposed: GroupNames

    @property
    def is_frozen(self) -> bool:
        return isinstance(self.model, FrozenEstimator)

    def __call__(self, X: Any) -> Floats:
        groups = self.supposed if self.columns.names else ()
        if not X.shape[0]:
            return np.empty((len(groups) or 1, 0))
        views = (self.columns.filled(X, group) for group in groups) if groups else [X]
        column = list(self.model.classes_).index(self.positive) if self.is_frozen else 1
        scores = [self.model.predict_proba(view)[:, column] for view in views]
        return np.array([check_scores(s, "The estimator's predict_proba") for s in scores], float)

    def refitted(self, X: Any, label: Ints) -> Self:
        return self if self.is_frozen else replace(self, model=clone(self.model).fit(X, label))

    def out_of_fold(self, X: Any, label: Ints) -> Floats:
        """Score the labeled rows by models that did not see them."""
        scores = self(X)
        if self.is_frozen or not len(label):
            return scores
        if np.bincount(label).min() < 2:
            raise UnusableDataError("One class has a single labeled row. Label at least two.")
        # Dealt by score, the folds depend on neither the rows' order nor the groups' names.
        order = np.lexsort((scores.mean(axis=0), label))
        for fold in range(min(N_FOLDS, len(label))):
            held = order[fold::N_FOLDS]
            kept = np.setdiff1d(order, held)
            scores[:, held] = self.refitted(take(X, kept), label[kept])(take(X, held))
        return scores
