"""How well the scores rank the test rows."""

from sklearn.metrics import roc_auc_score

from scarcefair.benchmarks.declarations import metric
from scarcefair.benchmarks.metrics import Predictions


@metric(higher_is_better=True, needs_scores=True)
def auc(test: Predictions) -> float:
    """The area under the ROC curve of the scores."""
    return float(roc_auc_score(test.label, test.score))
