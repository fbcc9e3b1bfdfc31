"""Uncertainty sampling."""

import numpy as np

from scarcefair.benchmarks.declarations import sampler
from scarcefair.benchmarks.samplers import Sampling


@sampler
def entropy(rows: Sampling, rng: np.random.Generator, *, batches: int = 5) -> None:
    """Label the rows whose scores are nearest to one half. The first batch is random."""
    for size in rows.batches(batches):
        others = rows.unasked
        certainty = np.abs(rows.scores()[others] - 0.5)
        rows.ask(others[np.argsort(certainty, kind="stable")[:size]])
