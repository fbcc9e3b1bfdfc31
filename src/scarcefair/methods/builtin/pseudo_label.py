"""The simplest use of unlabeled rows. It needs the group at prediction time."""

import numpy as np

from scarcefair.methods.baselines.hardt import ThresholdMixture, fit_hardt
from scarcefair.methods.contract import Scores, postprocessor
from scarcefair.metrics import Criterion


@postprocessor
def pseudo_label(
    scores: Scores,
    rng: np.random.Generator,
    *,
    criterion: Criterion = "equal_opportunity",
    fp_cost: float = 1.0,
    positive_rate: float | tuple[float, float] | None = None,
) -> ThresholdMixture:
    """Hardt's thresholds, from labels that are drawn from the unlabeled rows' own scores."""
    pool = scores.unlabeled
    drawn = (rng.random(len(pool.score)) < pool.score).astype(np.intp)
    return fit_hardt(
        pool.score, drawn, pool.group, scores.n_groups, criterion, fp_cost, positive_rate
    )
