"""Spending as much on a small group as on a large one."""

import numpy as np
import pandas as pd

from scarcefair.benchmarks.declarations import sampler
from scarcefair.benchmarks.samplers import Sampling


@sampler
def equal_groups(rows: Sampling, rng: np.random.Generator) -> None:
    """Label equal numbers from each group, for as long as each has rows."""
    place_in_group = pd.Series(rows.group).groupby(rows.group).cumcount().to_numpy()
    rows.ask(np.argsort(place_in_group, kind="stable")[: rows.budget])
