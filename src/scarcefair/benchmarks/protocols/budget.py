"""Fitting and tuning a method within a label budget. No hidden or test label gets this far."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from scarcefair.arrays import Floats, Ints
from scarcefair.benchmarks.protocols.experiment import checked_decisions, read_only
from scarcefair.errors import UnusableDataError
from scarcefair.methods.bases import build_base
from scarcefair.methods.batch.cross_fit import Scorer
from scarcefair.methods.batch.user_rows import BLOCK_ROWS
from scarcefair.methods.contract import (
    LabeledRows,
    LabeledScoredRows,
    Method,
    Rows,
    ScoredRows,
    Scores,
    Training,
    with_group,
)
from scarcefair.metrics import confusion_counts
from scarcefair.spec import Settings, Spec


@dataclass(frozen=True)
class Candidate:
    """A method and a base, with one value for every setting."""

    method: Method
    settings: Settings
    base: Spec

    def decide(self, rule: Any, rows: Rows, score: Floats | None) -> Floats:
        """Apply the candidate's rule: to the scores for a post-processor, else to the rows."""
        group = None if self.method.traits.blind else rows.group
        return checked_decisions(rule(rows.X if score is None else score, group), len(rows.group))

    @property
    def uses_scores(self) -> bool:
        return self.method.traits.kind == "postprocessor"


@dataclass(frozen=True)
class Budget:
    """The rows that methods may see, and the base fits that they share."""

    labeled: LabeledRows
    pool: Rows
    group_names: tuple[str, ...]
    folds: Ints
    seed: int
    _bases: dict[str, "FittedBase"] = field(default_factory=dict)

    @property
    def n_groups(self) -> int:
        return len(self.group_names)

    def fitted(self, base: Spec) -> "FittedBase":
        if str(base) not in self._bases:
            self._bases[str(base)] = FittedBase(self, base)
        return self._bases[str(base)]

    def fit(
        self, candidate: Candidate, n_unlabeled: int, rng: np.random.Generator, keep: Any = np.s_[:]
    ) -> Any:
        """Return the candidate's rule, from the labeled rows `keep` and the head of the pool."""
        rows, head = self.labeled, np.s_[:n_unlabeled]
        labeled = LabeledRows(rows.X[keep], rows.group[keep], rows.label[keep])
        pool = Rows(self.pool.X[head], self.pool.group[head]) if n_unlabeled else labeled
        if absent := set(range(self.n_groups)).difference(np.unique(pool.group)):
            kind = "unlabeled" if n_unlabeled else "labeled"
            raise UnusableDataError(f"No {kind} row is in group {self.group_names[min(absent)]!r}.")
        data: Scores | Training
        if candidate.uses_scores:
            base = self.fitted(candidate.base)
            data = Scores(
                self.n_groups,
                n_unlabeled,
                LabeledScoredRows(labeled.X, labeled.group, base.in_sample[keep], labeled.label),
                lambda: ScoredRows(pool.X, pool.group, base.scores(self.pool, n_unlabeled)),
                lambda: base.out_of_fold[keep],
            )
        else:
            new_base = partial(build_base, candidate.base, self.seed)
            data = Training(
                self.n_groups, labeled, Rows(pool.X, pool.group), candidate.base, new_base
            )
        return candidate.method(data, rng, **candidate.settings)

    def validate(self, candidate: Candidate, n_unlabeled: int, rng: np.random.Generator) -> Floats:
        """Return cross-validated counts, summed over the folds: one fold may lack a rare cell.

        A post-processor is refitted and judged on out-of-fold scores, so it costs no base fit.
        """
        counts = np.zeros((self.n_groups, 2, 2))
        rows = self.labeled
        for fold in np.unique(self.folds):
            held, kept = np.flatnonzero(self.folds == fold), np.flatnonzero(self.folds != fold)
            with suppress(UnusableDataError):
                rule = self.fit(candidate, n_unlabeled, rng, kept)
                base = self.fitted(candidate.base) if candidate.uses_scores else None
                score = base.out_of_fold[held] if base else None
                decisions = candidate.decide(rule, Rows(rows.X[held], rows.group[held]), score)
                counts += confusion_counts(
                    rows.label[held], decisions, rows.group[held], self.n_groups
                )
        return counts


class FittedBase:
    """One fit of a base on the labeled rows. Each score is computed once, when first needed."""

    def __init__(self, budget: Budget, base: Spec) -> None:
        self._budget = budget
        self._X = with_group(budget.labeled.X, budget.labeled.group, budget.n_groups)
        self._scorer = Scorer(build_base(base, budget.seed)).fitted(self._X, budget.labeled.label)
        self._chunks: dict[int, list[Floats]] = {}

    @cached_property
    def in_sample(self) -> Floats:
        return self.scores(self._budget.labeled)

    @cached_property
    def out_of_fold(self) -> Floats:
        label, n_folds = self._budget.labeled.label, self._budget.folds.max() + 1
        [scores] = self._scorer.out_of_fold(self._X, label, n_folds=n_folds)
        if np.isnan(scores).any():
            raise UnusableDataError("The base cannot be fitted without one of the folds.")
        return read_only(np.asarray(scores))

    def scores(self, rows: Rows, count: int | None = None) -> Floats:
        """Score the first `count` of these rows, which must outlive this object.

        Chunks bound the memory, and their fixed edges keep a score independent of `count`.
        """
        count = len(rows.group) if count is None else count
        chunks = self._chunks.setdefault(id(rows), [])
        for start in range(len(chunks) * BLOCK_ROWS, count, BLOCK_ROWS):
            part = np.s_[start : start + BLOCK_ROWS]
            X = with_group(rows.X[part], rows.group[part], self._budget.n_groups)
            chunks.append(self._scorer(X)[0])
        return read_only(np.concatenate([np.empty(0), *chunks])[:count])
