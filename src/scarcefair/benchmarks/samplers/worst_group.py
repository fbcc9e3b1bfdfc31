"""After Abernethy et al. (2022). The loss is cross-validated on the labels paid for."""

import numpy as np

from scarcefair.arrays import Floats
from scarcefair.benchmarks.declarations import sampler
from scarcefair.benchmarks.samplers import Sampling
from scarcefair.methods.batch.cross_fit import Scorer
from scarcefair.methods.contract import with_group


@sampler
def worst_group(rows: Sampling, rng: np.random.Generator, *, batches: int = 5) -> None:
    """Label random rows of the group with the worst log loss. The first batch is random."""
    for size in rows.batches(batches):
        others = rows.unasked
        loss = _group_losses(rows)[rows.group[others]]
        rows.ask(others[np.argsort(-loss, kind="stable")[:size]])


def _group_losses(rows: Sampling) -> Floats:
    """Return each group's loss: infinite if it has no label, or if there are too few to fit."""
    asked = rows.asked
    label, group = rows.ask(asked), rows.group[asked]
    losses = np.full(rows.n_groups, np.inf)
    if np.bincount(label, minlength=2).min() >= 2:
        X = with_group(rows.X[asked], group, rows.n_groups)
        [score] = Scorer(rows.new_base()).fitted(X, label).out_of_fold(X, label, n_folds=3)
        loss = -np.log(np.where(label, score, 1 - score).clip(1e-3))
        sizes = np.bincount(group, minlength=rows.n_groups)
        np.divide(np.bincount(group, loss, rows.n_groups), sizes, out=losses, where=sizes > 0)
    return losses
