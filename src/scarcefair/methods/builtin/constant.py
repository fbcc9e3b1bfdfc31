"""The rule to beat: perfectly fair, and of no use."""

import numpy as np

from scarcefair.methods.contract import Rule, Training, classifier


@classifier(blind=True)
def constant(training: Training, rng: np.random.Generator) -> Rule:
    """Predict the labeled rows' majority class for everyone."""
    majority = training.labeled.label.mean() > 0.5
    return Rule(lambda X, group: np.full(X.shape[0], majority))
