"""Donini et al. (2018). The group is a feature, and needed to predict, unless `use_group=False`."""

from functools import partial

import numpy as np

from scarcefair.methods.baselines.donini import fit_kernel, fit_linear, fit_nystroem
from scarcefair.methods.bases.catalogue import SVM_C
from scarcefair.methods.bases.kernels import Expansion
from scarcefair.methods.bases.scaling import scaled
from scarcefair.methods.bases.solver import Linear
from scarcefair.methods.contract import Rule, Training, classifier


@classifier(bases=("svm", "rbf_svm"))
def donini(training: Training, rng: np.random.Generator, *, use_group: bool = True) -> Rule:
    """An SVM that gives each group's positive rows the same mean margin."""
    features = partial(training.features, use_group=use_group)
    rows, settings = training.labeled, training.base.settings
    X = features(rows.X, rows.group)
    problem = (X, rows.label, rows.group, training.n_groups, scaled(settings["C"], X, SVM_C))
    margin: Linear | Expansion
    if training.base.name == "svm":
        margin = fit_linear(*problem)
    elif settings["components"] is None:
        margin = fit_kernel(*problem, scaled(settings["gamma"], X))
    else:
        seed = int(rng.integers(2**31))
        margin = fit_nystroem(*problem, scaled(settings["gamma"], X), settings["components"], seed)
    return Rule(lambda X, group: margin(features(X, group)) >= 0)
