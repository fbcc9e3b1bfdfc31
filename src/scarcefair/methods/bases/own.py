"""A user's own base, made to behave as a scikit-learn classifier."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from scarcefair.arrays import Floats, Ints, Matrix
from scarcefair.errors import InputError
from scarcefair.inputs import check_scores
from scarcefair.methods.bases.catalogue import require_both_classes
from scarcefair.methods.bases.linear import both_classes
from scarcefair.spec import Settings


class OwnBase(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Calls `make(seed, **settings)` for each fit, so the user's model need not be clonable."""

    def __init__(self, make: Callable[..., Any], settings: Settings, seed: int) -> None:
        self.make = make
        self.settings = settings
        self.seed = seed

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        require_both_classes(y)
        np.random.seed(self.seed)  # noqa: NPY002 (or it would depend on which method needed it first)
        self.model_ = self.make(self.seed, **self.settings)
        if not (hasattr(self.model_, "fit") and hasattr(self.model_, "predict_proba")):
            raise InputError("A base must return an object with fit and predict_proba.")
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        self.model_.fit(X.copy(), y, **weights)
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        answer = np.asarray(self.model_.predict_proba(X.copy()), dtype=np.float64)
        if answer.shape not in [(X.shape[0], *columns) for columns in [(), (1,), (2,)]]:
            raise InputError(
                "A base's predict_proba must give each row P(y = 1), or both classes' "
                f"probabilities, not shape {answer.shape}."
            )
        positive = check_scores(answer.reshape(len(answer), -1)[:, -1], "The base's predict_proba")
        return both_classes(positive)

    def predict(self, X: Matrix) -> Any:
        return self.classes_[(self.predict_proba(X)[:, 1] >= 0.5).astype(np.intp)]
