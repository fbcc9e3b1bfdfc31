"""Accuracy and fairness, all derived from the group x label x prediction counts."""

from scarcefair.metrics.counts import Metrics, confusion_counts
from scarcefair.metrics.criteria import Criterion
from scarcefair.metrics.summary import GroupMetrics, group_metrics

__all__ = ["Criterion", "GroupMetrics", "Metrics", "confusion_counts", "group_metrics"]
