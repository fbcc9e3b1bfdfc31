"""The default rule of `FairClassifier`."""

import numpy as np

from scarcefair.methods.batch.calibration import fit_calibration
from scarcefair.methods.batch.curves import group_curves
from scarcefair.methods.batch.thresholds import Goal, best_thresholds
from scarcefair.methods.contract import Rule, Scores, postprocessor


@postprocessor
def calibrated(
    scores: Scores,
    rng: np.random.Generator,
    *,
    criterion: str = "equal_opportunity",
    tolerance: float = 0.0,
) -> Rule:
    """Recalibrate on the labeled rows, then equalise the rates as estimated from all rows."""
    goal = Goal(criterion, tolerance)
    calibration = fit_calibration(scores.labeled, scores.n_groups)
    parts = [scores.labeled, scores.unlabeled] if scores.n_unlabeled else [scores.labeled]
    score = np.concatenate([rows.score for rows in parts])
    group = np.concatenate([rows.group for rows in parts])
    eta = np.concatenate([calibration(rows) for rows in parts])
    curves = group_curves(score, group, range(scores.n_groups), criterion, eta)
    thresholds = best_thresholds(curves, goal)
    return Rule(thresholds, thresholds.details)
