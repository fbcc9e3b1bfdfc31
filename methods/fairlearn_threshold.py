"""fairlearn's ThresholdOptimizer. It needs the group at prediction time."""

from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import BaseEstimator

import scarcefair
from scarcefair.methods.baselines.cells import require_cells

CONSTRAINTS = {
    "equal_opportunity": "true_positive_rate_parity",
    "equalized_odds": "equalized_odds",
    "demographic_parity": "demographic_parity",
}


class GivenScores(BaseEstimator):
    """fairlearn wants a model. This one's only feature is its answer."""

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return X[:, 0]


@scarcefair.postprocessor
def fairlearn_threshold(scores, rng, *, criterion="equal_opportunity"):
    """ThresholdOptimizer from fairlearn, on the labeled rows' out-of-fold scores."""
    rows = scores.labeled
    require_cells(rows.label, rows.group, scores.n_groups)
    peer = ThresholdOptimizer(
        estimator=GivenScores(), constraints=CONSTRAINTS[criterion], predict_method="predict"
    )
    peer.fit(rows.score[:, None], rows.label, sensitive_features=rows.group)
    # predict tosses coins. Their probabilities spare the peer that noise.
    return lambda score, group: peer._pmf_predict(score[:, None], sensitive_features=group)[:, 1]
