"""Cross-validation when only some rows have a label."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from scarcefair.arrays import Ints
from scarcefair.errors import InputError, UnusableDataError
from scarcefair.inputs import MISSING, check_aligned, encode_groups, encode_labels, select_groups
from scarcefair.methods.batch.cross_fit import assign_folds


class PartlyLabeledKFold(BaseCrossValidator):  # type: ignore[misc]
    """Stratified K-fold with the unlabeled rows in every training fold, and in no test fold.

    Parameters
    ----------
    n_splits : int
    sensitive : column or list of columns, optional
        Spread each of these groups' positives and negatives evenly too, so that a fold's gap is
        defined whenever the labels allow it.
    random_state : int or None
        Seeds the shuffle.

    Examples
    --------
    >>> y = [0, 1, None, 0, 1, None]
    >>> for train, test in PartlyLabeledKFold(2).split(np.zeros((6, 1)), y):
    ...     print(len(test), {2, 5} <= set(train))
    2 True
    2 True
    """

    def __init__(
        self, n_splits: int = 5, *, sensitive: Any = None, random_state: int | None = 0
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise InputError(f"n_splits must be a whole number, 2 or more, not {n_splits!r}.")
        self.n_splits = n_splits
        self.sensitive = sensitive
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the row numbers of each training and test fold."""
        if groups is not None:
            raise InputError(
                "PartlyLabeledKFold cannot keep clusters of rows together, as groups= asks. "
                "To stratify by a sensitive column, name it with sensitive=."
            )
        check_aligned(X=X, y=y)
        label, _ = encode_labels(y, allow_missing=True)
        labeled = np.flatnonzero(label != MISSING)
        if len(labeled) < self.n_splits:
            raise UnusableDataError(f"{len(labeled)} labels cannot fill {self.n_splits} folds.")
        group = np.zeros_like(label)
        if self.sensitive is not None:
            group, _ = encode_groups(select_groups(X, self.sensitive, None), "sensitive")
        rng = np.random.default_rng(self.random_state)
        folds = np.full(len(label), MISSING)
        folds[labeled] = assign_folds(label[labeled], group[labeled], self.n_splits, rng)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
