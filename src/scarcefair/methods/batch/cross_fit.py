"""Scores for labeled rows from models that did not see them."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from scarcefair.arrays import Floats, Ints


def assign_folds(label: Ints, group: Ints, n_folds: int, rng: np.random.Generator) -> Ints:
    """Deal the rows into folds like cards, cell by cell, so that rare cells spread evenly."""
    order = np.lexsort((rng.random(len(label)), group, label))
    folds = np.empty(len(label), dtype=np.intp)
    folds[order] = np.arange(len(label)) % n_folds
    return folds


def positive_scores(model: Any, X: Any) -> Floats:
    """Return P(y = 1) under a model that was fitted on labels 0 and 1."""
    return np.ascontiguousarray(model.predict_proba(X)[:, 1], dtype=np.float64)


def out_of_fold_scores(fitted: Any, X: Any, label: Ints, folds: Ints) -> Floats:
    """Score each row of X by a copy of the model refitted without that row's fold.

    A bagged model that kept its out-of-bag votes has such scores already, and needs no refit.
    """
    if hasattr(fitted, "oob_decision_function_"):
        return np.ascontiguousarray(fitted.oob_decision_function_[:, 1], dtype=np.float64)
    scores = np.empty(len(label))
    for fold in np.unique(folds):
        held, kept = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if label[kept].min() == label[kept].max():
            scores[held] = label[kept[0]]
        else:
            model = clone(fitted).fit(_safe_indexing(X, kept), label[kept])
            scores[held] = positive_scores(model, _safe_indexing(X, held))
    return scores
