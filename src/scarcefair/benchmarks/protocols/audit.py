"""The audit protocol: estimate a frozen model's DEO on a pool of rows, from the labels of a few."""

from typing import ClassVar

import numpy as np

from scarcefair.benchmarks.protocols.frozen import FrozenConditions, FrozenExperiment
from scarcefair.errors import InputError
from scarcefair.inputs import MISSING
from scarcefair.methods.contract import Deployment, Method
from scarcefair.results.storage.record import Outcome
from scarcefair.spec import Settings


class AuditConditions(FrozenConditions):
    test_share: ClassVar[float] = 0.0


class AuditExperiment(FrozenExperiment):
    """The model accepts as many rows as it expects positives. The truth is its DEO on the pool."""

    conditions = AuditConditions
    kinds = ("auditor",)

    def run(self, method: Method, settings: Settings, conditions: FrozenConditions) -> Outcome:
        deployed, labeled = self.deploy(settings, conditions)
        pool = deployed.pool
        cut = np.quantile(pool.score, 1 - deployed.prior)
        decisions = pool.score >= cut if cut > pool.score.min() else pool.score > cut
        label = np.full(len(pool.label), MISSING)
        label[labeled] = pool.label[labeled]
        rows = Deployment(self.dataset.n_groups, pool.score, pool.group, decisions.copy(), label)
        stated = np.asarray(method(rows, self.rng("method"), **settings), dtype=float)
        if stated.shape != (3,):
            raise InputError("An auditor must return three numbers: an estimate, and its two ends.")
        details = self.judged(stated.tolist(), pool, decisions * 1.0)
        return self.outcome(pool, decisions * 1.0, details, len(labeled), len(label) - len(labeled))
