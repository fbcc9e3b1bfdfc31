"""Selective labels: a lender learns only whether those whom it accepted repay."""

import numpy as np

from scarcefair.benchmarks.declarations import sampler
from scarcefair.benchmarks.samplers import Sampling


@sampler
def accepted(
    rows: Sampling, rng: np.random.Generator, *, start: float = 0.2, share: float = 0.5
) -> None:
    """Label rows that an old model accepts.

    The old model is fitted to random rows, which cost `start` of the budget. It accepts the `share`
    of the other rows that it scores highest, or as many as there are labels left.
    """
    rows.ask(np.arange(round(start * rows.budget)))
    others = rows.unasked
    ranked = others[np.argsort(-rows.scores()[others], kind="stable")]
    rows.ask(np.sort(ranked[: max(round(share * len(others)), rows.left)])[: rows.left])
