"""A base as a source of scores: for new rows, and out of fold for those that it was fitted on."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from scarcefair.arrays import Floats, Ints
from scarcefair.errors import UnusableDataError
from scarcefair.inputs import check_scores
from scarcefair.methods.batch.user_rows import blocks_of, take_rows

N_FOLDS = 5


def assign_folds(label: Ints, group: Ints, n_folds: int, rng: np.random.Generator) -> Ints:
    """Deal the rows into folds like cards, cell by cell, so that rare cells spread evenly."""
    return _dealt(np.lexsort((rng.random(len(label)), group, label)), n_folds)


def _as_given(X: Any) -> list[Any]:
    return [X]


@dataclass(frozen=True)
class Scorer:
    """Gives a model's P(y = 1), with a row for each view of X and a column for each row of X."""

    model: Any
    classes: NDArray[Any] = field(default_factory=lambda: np.arange(2))
    """The negative and the positive label. The model is given these, and never our codes."""
    views: Callable[[Any], Iterable[Any]] = _as_given
    """Makes what the model is shown of X. A blind rule shows it each row once in every group."""

    def __call__(self, X: Any) -> Floats:
        positive = list(getattr(self.model, "classes_", np.sort(self.classes))).index(
            self.classes[1]
        )

        def scores(view: Any) -> Floats:
            chances = np.asarray(self.model.predict_proba(view))[:, positive]
            return check_scores(chances, "The estimator's predict_proba")

        # In blocks, so that the model never encodes a large table all at once.
        blocks = [list(map(scores, self.views(block))) for block in blocks_of(X)]
        return np.hstack(blocks, dtype=np.float64)

    def fitted(self, X: Any, label: Ints, weight: Floats | None = None) -> Self:
        """Return a copy whose model has been fitted afresh, with weights if it takes them."""
        model, y = clone(self.model), self.classes[label]
        if weight is None or (keyword := _weight_keyword(model)) is None:
            model.fit(X, y)
        else:
            with config_context(enable_metadata_routing=False):
                model.fit(X, y, **{keyword: weight / (weight.mean() or 1)})
        return replace(self, model=model)

    def out_of_fold(
        self, X: Any, label: Ints, weight: Floats | None = None, n_folds: int = N_FOLDS
    ) -> Floats:
        """Score the rows that the model was fitted on by copies that did not see them.

        A row gets NaN if its copy cannot score it, as when no other row has its category.
        """
        rarer_class = np.bincount(label, minlength=2).min()
        if rarer_class < 2:
            raise UnusableDataError("One class has a single labeled row. Label at least two.")
        votes = getattr(self.model, "oob_decision_function_", None)
        if votes is not None and self.views is _as_given and np.allclose(votes.sum(axis=1), 1):
            return np.array([votes[:, list(self.model.classes_).index(self.classes[1])]])
        scores = self(X)
        # Rows go to the folds in the order of their scores. The folds then stay the same if the
        # rows are shuffled, or the groups renamed.
        folds = _dealt(np.lexsort((scores.mean(axis=0), label)), min(n_folds, rarer_class))
        scores[:] = np.nan
        for fold in np.unique(folds):
            held, kept = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            with suppress(ValueError):  # such as a search whose own folds now lack a class
                part = None if weight is None else weight[kept]
                self.fitted(take_rows(X, kept), label[kept], part)._fill(scores, X, held)
        return scores

    def _fill(self, scores: Floats, X: Any, rows: Ints) -> None:
        """Score these rows, halving them to get around any that the model refuses."""
        try:
            scores[:, rows] = self(take_rows(X, rows))
        except ValueError:
            for half in np.array_split(rows, 2) if len(rows) > 1 else ():
                self._fill(scores, X, half)


def _dealt(order: Ints, n_folds: int) -> Ints:
    return np.asarray(order.argsort() % n_folds)


def _weight_keyword(model: Any) -> str | None:
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return (inner := _weight_keyword(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None
