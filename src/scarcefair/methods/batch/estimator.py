"""What the two batch estimators share: a goal, the rule fitted to it, and the frontier."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from scarcefair.arrays import Bools, Floats, Ints
from scarcefair.errors import UnusableDataError
from scarcefair.inputs import GroupNames
from scarcefair.methods.batch.curves import Curve
from scarcefair.methods.batch.thresholds import Goal, Thresholds, best_thresholds

KEPT_CUTS = 2048
"""A fitted estimator thins its curves to this many cuts for the frontier, to pickle small."""


class FairEstimator(BaseEstimator):  # type: ignore[misc]
    criterion: str
    tolerance: float
    randomized: bool
    random_state: int | None
    groups_: GroupNames

    def frontier(self, tolerances: Iterable[float] | None = None) -> pd.DataFrame:
        """Return the estimated gap and accuracy at each tolerance, without refitting.

        By default there are 21 tolerances, from 0 to the gap of the unconstrained rule.
        """
        check_is_fitted(self, "gap_")
        if tolerances is None:
            widest = self._solve(replace(self._goal, tolerance=2.0)).gap
            tolerances = np.unique(np.linspace(0, widest, 21)).tolist()
        goals = [replace(self._goal, tolerance=tolerance) for tolerance in tolerances]
        rules = zip(goals, map(self._solve, goals), strict=True)
        rows = [(goal.tolerance, rule.gap, rule.accuracy) for goal, rule in rules]
        return pd.DataFrame(rows, columns=["tolerance", "gap", "accuracy"])

    def with_tolerance(self, tolerance: float) -> Self:
        """Return a fitted copy at another point of the frontier, without refitting."""
        check_is_fitted(self, "gap_")
        moved = deepcopy(self)
        moved.tolerance = tolerance
        goal = replace(self._goal, tolerance=tolerance)
        moved._adopt(self._solve(goal), goal, self._solve)
        return moved

    def _adopt_thresholds(self, rule: Thresholds, goal: Goal, curves: list[Curve]) -> None:
        flat = [name for name, c in zip(self.groups_, curves, strict=True) if len(c.rows) == 2]
        if goal.criterion == "equalized_odds" and 0 < len(flat) < len(curves):
            raise UnusableDataError(
                f"Group {flat[0]!r} has one distinct score, so only a rule that ignores the scores "
                "can equalise odds. Merge it with another group, or choose another criterion."
            )
        kept = [curve.thinned(KEPT_CUTS) for curve in curves]
        self._adopt(rule, goal, partial(best_thresholds, kept))

    def _adopt(self, rule: Any, goal: Goal, solve: Callable[[Goal], Any]) -> None:
        self._rule, self._goal, self._solve = rule, goal, solve
        self._rng = np.random.default_rng(self.random_state) if goal.randomized else None
        self.gap_, self.accuracy_, self.theta_ = rule.gap, rule.accuracy, rule.theta
        self.thresholds_ = rule.by_group(self.groups_) if isinstance(rule, Thresholds) else None

    def _draw(self, chance: Bools | Floats) -> Ints:
        # One generator serves every call: reseeding would give the same coin to each lone row.
        decisions = chance if self._rng is None else self._rng.random(len(chance)) < chance
        return decisions.astype(np.intp)
