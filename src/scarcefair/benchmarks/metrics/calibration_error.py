"""How far the scores are from being probabilities."""

import numpy as np

from scarcefair.benchmarks.declarations import metric
from scarcefair.benchmarks.metrics import Predictions

BINS = 10


@metric(higher_is_better=False, needs_scores=True)
def calibration_error(test: Predictions) -> float:
    """The gap between mean score and share of positives, averaged over ten bins of equal width."""
    bins = np.minimum(test.score * BINS, BINS - 1).astype(np.intp)
    return float(np.abs(np.bincount(bins, test.score - test.label)).sum() / len(bins))
