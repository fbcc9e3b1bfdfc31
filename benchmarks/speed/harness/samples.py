"""Rows to time on: synthetic ones whose true probabilities are known, and real comments."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from scarcefair.arrays import Floats, Ints, Matrix
from scarcefair.datasets.load import load_dataset
from scarcefair.metrics import Metrics, confusion_counts


@dataclass(frozen=True)
class Sample:
    X: Floats
    group: Ints
    score: Floats
    """The true P(y = 1), which is higher in the later groups."""
    label: Ints

    def measure(self, decisions: Ints) -> Metrics:
        return Metrics(confusion_counts(self.label, decisions, self.group, self.group.max() + 1))


def sample(n_rows: int, *, n_groups: int = 2, n_features: int = 1, seed: int = 0) -> Sample:
    """Draw rows. The last feature, where there are several, hints at the group."""
    rng = np.random.default_rng(seed)
    X, group = rng.normal(size=(n_rows, n_features)), rng.integers(n_groups, size=n_rows)
    advantage = group / (n_groups - 1) - 0.5
    score = expit(2 * X.sum(axis=1) / np.sqrt(n_features) + 1.5 * advantage - 0.5)
    if n_features > 1:
        X[:, -1] += 2 * advantage
    return Sample(X, group, score, (rng.random(n_rows) < score).astype(np.intp))


def comments() -> tuple[Matrix, Ints, Ints]:
    """Return the hashed words, labels and groups of the Wikipedia comments."""
    data = load_dataset("toxicity(features=hashed)")
    return data.features, data.label, data.group
