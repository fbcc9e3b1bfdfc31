"""The batch learner of Elkan and Noto (2008), fed from a stream, to compare online ones with."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from scarcefair.arrays import Floats, Ints, Matrix
from scarcefair.errors import UnusableDataError
from scarcefair.methods.bases.catalogue import logistic
from scarcefair.methods.contract import Round, with_group
from scarcefair.methods.stream.matrices import stacked

_HELD_OUT_EVERY = 5

Decide = Callable[[Floats, Ints], ArrayLike]


class ElkanNoto:
    """Keeps every row, fits P(flag | x), and divides it by its mean on held-out flagged rows.

    Given `n_groups`, the group is a feature too. `rule_from` is then shown the held-out rows'
    chances and groups, and returns what decides from those. Otherwise the cut is at a half.
    """

    def __init__(
        self,
        C: float,
        n_groups: int | None = None,
        rule_from: Callable[[Floats, Ints], Decide] | None = None,
    ) -> None:
        self._C, self._n_groups, self._rule_from = C, n_groups, rule_from
        self._rounds: list[Round] = []

    def learn(self, rows: Round) -> None:
        if not rows.repeated:
            self._rounds.append(rows)
            vars(self).pop("_fitted", None)

    def predict_proba(self, X: Matrix, group: Ints) -> Floats:
        return self._fitted[0](self._features(X, group))

    def predict(self, X: Matrix, group: Ints) -> ArrayLike:
        return self._fitted[1](self.predict_proba(X, group), group)

    def _features(self, X: Matrix, group: Ints) -> Matrix:
        return X if self._n_groups is None else with_group(X, group, self._n_groups)

    @cached_property
    def _fitted(self) -> tuple[Callable[[Matrix], Floats], Decide]:
        flagged = np.concatenate([np.zeros(0, bool), *(rows.flagged for rows in self._rounds)])
        # Every fifth row of each kind, so that both parts have flags.
        place = np.where(flagged, flagged.cumsum(), (~flagged).cumsum())
        held = place % _HELD_OUT_EVERY == 0
        if not (flagged[held].any() and (~flagged[held]).any()):
            raise UnusableDataError("There are too few flags to hold some out.")
        group = np.concatenate([rows.group for rows in self._rounds])
        X = self._features(stacked([rows.X for rows in self._rounds]), group)
        model = logistic(X, 0, C=self._C).fit(X[~held], flagged[~held])
        flag_rate = model.predict_proba(X[held & flagged])[:, 1].mean()

        def chances(X: Matrix) -> Floats:
            return np.asarray(np.minimum(model.predict_proba(X)[:, 1] / flag_rate, 1))

        if self._rule_from is None:
            return chances, lambda chance, group: chance > 0.5
        return chances, self._rule_from(chances(X[held]), group[held])
