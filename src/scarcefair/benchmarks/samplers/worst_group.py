"""After Abernethy et al. (2022). The loss is cross-validated on the labels paid for."""

import numpy as np

from scarcefair.arrays import Floats
from scarcefair.benchmarks.declarations import sampler
from scarcefair.benchmarks.samplers import Sampling


@sampler
def worst_group(rows: Sampling, rng: np.random.Generator, *, batches: int = 5) -> None:
    """Label random rows of the group with the worst log loss. The first batch is random."""
    for size in rows.batches(batches):
        others = rows.unasked
        loss = _group_losses(rows)[rows.group[others]]
        rows.ask(others[np.argsort(-loss, kind="stable")[:size]])


def _group_losses(rows: Sampling) -> Floats:
    """Return each group's loss: infinite if it has no label, and equal while there is no model."""
    asked = rows.asked
    label, group, score = rows.ask(asked), rows.group[asked], rows.scores(out_of_fold=True)[asked]
    loss = -np.log(np.where(label, score, 1 - score).clip(1e-3))
    sums, sizes = (np.bincount(group, weights, rows.n_groups) for weights in (loss, None))
    means = np.divide(sums, sizes, out=np.full(rows.n_groups, np.inf), where=sizes > 0)
    return np.asarray(means.round(9))
