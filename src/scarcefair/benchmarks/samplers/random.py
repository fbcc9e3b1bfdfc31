"""The default sampler."""

import numpy as np

from scarcefair.benchmarks.declarations import sampler
from scarcefair.benchmarks.samplers import Sampling


@sampler
def random(rows: Sampling, rng: np.random.Generator) -> None:
    """Label rows at random. A smaller budget's rows are among a larger one's."""
    rows.ask(np.arange(rows.budget))
