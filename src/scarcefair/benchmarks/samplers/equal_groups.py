"""Spending as much on a small group as on a large one."""

import numpy as np

from scarcefair.benchmarks.declarations import sampler
from scarcefair.benchmarks.samplers import Sampling


@sampler
def equal_groups(rows: Sampling, rng: np.random.Generator) -> None:
    """Label equal numbers from each group, for as long as each has rows."""
    place_in_group = np.empty(len(rows.group), dtype=np.intp)
    for group in range(rows.n_groups):
        members = rows.group == group
        place_in_group[members] = np.arange(members.sum())
    rows.ask(np.argsort(place_in_group, kind="stable")[: rows.budget])
