"""The scikit-learn estimator for streams of flags."""

from collections.abc import Hashable, Iterable, Mapping
from operator import attrgetter
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from scarcefair.arrays import Floats, Ints
from scarcefair.errors import InputError, unknown_name
from scarcefair.inputs import check_aligned, encode_groups, match_groups, select_groups
from scarcefair.methods.contract import Round, Stream
from scarcefair.methods.stream.features import StreamEncoder
from scarcefair.methods.stream.flags import flag_classes, read_flags, refuse_doubtful_flag
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.rates import Prior, estimated_counts
from scarcefair.methods.stream.recipe import LEARNING, Recipe
from scarcefair.methods.stream.schedules import learn_offline
from scarcefair.methods.stream.thresholded import DEFAULT_RISK, DEFAULT_STEP, ThresholdedLearner
from scarcefair.methods.stream.thresholds import METRICS, Goal
from scarcefair.metrics import Criterion, Metrics
from scarcefair.metrics.criteria import gap_name
from scarcefair.spec import Spec

_FAIRNESS = ("thresholds", "loss", None)
_OF_RECIPE = (*LEARNING, "memory")
_OF_FAIRNESS_LOSS = ("criterion", "form", "strength", "penalty")


class OnlinePUClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learn a fair classifier from a stream in which only some of the positives are flagged.

    A flagged row is positive; any other may be either. The model steps down a
    positive-unlabeled risk, in memory that does not grow with the stream.

    Parameters
    ----------
    prior : float, mapping from group to float, or None, default=None
        The share of rows that are positive, flagged or not. Give one for each group where
        flagging differs by group. None estimates it (Garg et al. 2021), which is too high unless
        the top-scored rows are nearly all positive.
    sensitive : column name or list of them, optional
        The column of X that holds the group. Otherwise pass `sensitive_features` to each method.
    fairness : {"thresholds", "loss", None}, default="thresholds"
        A threshold for each group, which needs the group to predict; the convex loss of Jung and
        Wang (2024), which does not; or no constraint.
    criterion : {"equalized_odds", "equal_opportunity", "demographic_parity"}
    tolerance : float, default=0
        The gap that the thresholds may leave. Equalized odds can seldom be met exactly by
        thresholds, so there the excess is traded against `metric`.
    metric : {"kappa", "f1", "accuracy"}, default="kappa"
        What the thresholds maximise, and `score` estimates. Cohen's kappa acts as F1 where
        positives are rare, and as accuracy where they are common and F1 would accept everyone.
    strength, penalty : float, default=0.01 and 0.1
        With `fairness="loss"`, the weights of that loss and of the positive-rate penalty.
    form : {"combined", "separate"}, default="combined"
        Whether that loss bounds the sum of the signed TPR and FPR gaps, or each by itself.
    backbone : str, default="linear"
        Or a hedge-backpropagation network: "mlp", "mlp(depth=4, width=64)".
    risk : {"upu", "nnpu", "likelihood"}, optional
        By default the likelihood of the flags under thresholds, and otherwise uPU (du Plessis et
        al. 2015).
    loss : {"double_hinge", "logistic", "squared", "sigmoid"}, default="double_hinge"
        The loss inside uPU and nnPU. The likelihood of the flags is a loss of its own.
    optimizer : {"adagrad", "sgd"}, default="adagrad"
        "sgd" takes steps of `step` / sqrt(t).
    step : float, optional
        By default 2 for the likelihood, and otherwise 1.
    l2 : float, default=0
        Adds l2 / 2 * |weights|^2 to the mean risk.
    memory : int, default=100_000
        The most rows that the thresholds look back over. Lower it for a stream that drifts.
    epochs : int, default=1
        The shuffled passes that `fit` makes.
    pos_label : optional
        The value of y that is a flag. By default the later in sorted order, such as 1 or True.
    random_state : int, RandomState or None, default=0
        Seeds the MLP's first weights and the shuffles of `fit`.

    Attributes
    ----------
    classes_ : ndarray
        The values of y, the flag last.
    groups_ : tuple
    prior_ : float
        The share of positives so far, as given or estimated.
    thresholds_ : dict
        Each group's threshold on the model's score.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> model = OnlinePUClassifier(prior=0.24)
    >>> for _ in range(50):
    ...     X, group = rng.normal(size=(100, 2)), rng.choice(["a", "b"], size=100)
    ...     flagged = (X.sum(axis=1) > 1) & (rng.random(100) < 0.5)
    ...     _ = model.partial_fit(X, flagged, sensitive_features=group)
    >>> model.predict([[2.0, 1.0], [-1.0, 0.5]], sensitive_features=["a", "b"]).tolist()
    [True, False]
    """

    def __init__(
        self,
        *,
        prior: float | Mapping[Any, float] | None = None,
        sensitive: Any = None,
        fairness: str | None = "thresholds",
        criterion: Criterion = "equalized_odds",
        tolerance: float = 0.0,
        metric: str = "kappa",
        strength: float = 0.01,
        penalty: float = 0.1,
        form: str = "combined",
        backbone: str = "linear",
        risk: str | None = None,
        loss: str = "double_hinge",
        optimizer: str = "adagrad",
        step: float | None = None,
        l2: float = 0.0,
        memory: int = 100_000,
        epochs: int = 1,
        pos_label: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.prior = prior
        self.sensitive = sensitive
        self.fairness = fairness
        self.criterion = criterion
        self.tolerance = tolerance
        self.metric = metric
        self.strength = strength
        self.penalty = penalty
        self.form = form
        self.backbone = backbone
        self.risk = risk
        self.loss = loss
        self.optimizer = optimizer
        self.step = step
        self.l2 = l2
        self.memory = memory
        self.epochs = epochs
        self.pos_label = pos_label
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None) -> Self:
        """Start afresh, and learn from these rows in shuffled order. y holds the flags."""
        if not (isinstance(self.epochs, int | np.integer) and self.epochs >= 1):
            raise InputError(f"epochs must be a whole number from 1, not {self.epochs!r}.")
        self.__dict__.pop("_model", None)
        rng = self._rng()
        model = self._start(X, y, sensitive_features, y, None, rng)
        learn_offline(model.learner, self._admit(model, X, y, sensitive_features), self.epochs, rng)
        self._model = model
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        *,
        sensitive_features: Any = None,
        groups: Iterable[Hashable] | None = None,
    ) -> Self:
        """Learn from one round of any size. y holds the flags.

        The first call takes `classes`, the two values of y, where it may not show both and they
        are not 0 and 1. It takes `groups` to allow predictions for groups that have yet to come.
        """
        model: ThresholdedLearner | None = vars(self).get("_model")
        if model is None:
            model = self._start(X, y, sensitive_features, classes, groups, self._rng())
        elif self._fixed_values(self) != self._started_with:
            raise InputError(
                "Only prior and the thresholds' criterion, tolerance and metric can change in "
                "mid-stream. Call fit, or clone the estimator, to start afresh."
            )
        model.learner.train(self._admit(model, X, y, sensitive_features))
        self._model = model
        return self

    def decision_function(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Return each row's score less its group's threshold: above 0 means positive."""
        model, checked = self._fitted(), self._encoder.check(X)
        scores = model.decision_function(self._encoder.encode(checked))
        if not model.learner.recipe.average:
            return scores
        check_aligned(X=checked.X, sensitive_features=sensitive_features)
        group = match_groups(select_groups(X, self.sensitive, sensitive_features), self.groups_)
        return scores - model.thresholds(self._goal())[group]

    def predict(self, X: Any, *, sensitive_features: Any = None) -> NDArray[Any]:
        is_positive = self.decision_function(X, sensitive_features=sensitive_features) > 0
        return self.classes_[is_positive.astype(np.intp)]

    def score(self, X: Any, y: Any, *, sensitive_features: Any = None) -> float:
        """Estimate `metric` against the hidden labels, from the flags y and `prior_`."""
        decisions = self.decision_function(X, sensitive_features=sensitive_features) > 0
        check_aligned(X=X, y=y)
        flagged, everyone = read_flags(y, self.classes_), np.zeros(len(decisions), dtype=np.intp)
        counts = estimated_counts(flagged, decisions, everyone, 1, self.prior_)
        return float(getattr(Metrics(counts), self._goal().checked().metric))

    def frontier(self, tolerances: Iterable[float] = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 2)) -> Any:
        """Return a DataFrame of what each tolerance would give, as estimated from the flags."""
        curves, gap, rows = self._thresholded().curves(), gap_name(self.criterion), []
        for tolerance in tolerances:
            estimated = curves.choose(Goal(self.criterion, tolerance, self.metric)).estimated
            rows.append([tolerance, *attrgetter(*METRICS, gap)(estimated)])
        return pd.DataFrame(rows, columns=["tolerance", *METRICS, gap])

    @property
    def prior_(self) -> float:
        return self._fitted().details["prior"]

    @property
    def thresholds_(self) -> dict[Hashable, float]:
        thresholds = self._thresholded().thresholds(self._goal())
        return dict(zip(self.groups_, thresholds.tolist(), strict=True))

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags

    def _start(
        self, X: Any, y: Any, sensitive_features: Any, classes: Any, groups: Any, rng: Any
    ) -> ThresholdedLearner:
        if self.fairness not in _FAIRNESS:
            raise unknown_name("fairness", self.fairness, _FAIRNESS)
        names = _OF_RECIPE + (_OF_FAIRNESS_LOSS if self.fairness == "loss" else ())
        settings = {name: getattr(self, name) for name in names}
        has_thresholds = self.fairness == "thresholds"
        if self.risk is None:
            settings["risk"] = DEFAULT_RISK if has_thresholds else Recipe.risk
        if self.step is None:
            settings["step"] = DEFAULT_STEP if settings["risk"] == DEFAULT_RISK else Recipe.step
        recipe = Recipe(**settings, split_rounds=True, average=has_thresholds)
        self._fixed_values = attrgetter(*names, "fairness", "backbone", "pos_label")
        self._started_with = self._fixed_values(self)
        self._encoder = StreamEncoder(X)
        self.n_features_in_ = self._encoder.n_columns
        self.__dict__.pop("feature_names_in_", None)
        if self._encoder.names is not None:
            self.feature_names_in_ = self._encoder.names.to_numpy(dtype=object)
        self.classes_ = flag_classes(y, classes, self.pos_label)
        self.groups_ = () if groups is None else encode_groups(list(groups), "groups")[1]
        _, self.groups_ = self._encode_groups(X, sensitive_features, 1)
        stream = Stream(self._encoder.width, len(self.groups_), None, Spec.parse(self.backbone))
        return ThresholdedLearner(PULearner(stream, rng, recipe), self._goal())

    def _admit(self, model: ThresholdedLearner, X: Any, y: Any, sensitive_features: Any) -> Round:
        checked, flagged = self._encoder.check(X), read_flags(y, self.classes_)
        indexed = y if isinstance(y, (pd.Series, pd.DataFrame)) else flagged
        check_aligned(X=checked.X, y=indexed, sensitive_features=sensitive_features)
        group, groups = self._encode_groups(X, sensitive_features, len(flagged))
        # Whatever can refuse the round comes before whatever changes the model.
        if self.pos_label is None and isinstance(self.classes_[1], str):
            so_far = model.learner.flags.by_flag.sum(axis=0)
            refuse_doubtful_flag(self.classes_, so_far + np.bincount(flagged, minlength=2))
        model.learner.admit(flagged, group, len(groups), self._prior_of(groups))
        self.groups_ = groups
        return Round(self._encoder.learn(checked), group, flagged)

    def _encode_groups(self, X: Any, sensitive_features: Any, n_rows: int) -> tuple[Ints, Any]:
        if self.fairness is None and self.sensitive is None and sensitive_features is None:
            return encode_groups(np.zeros(n_rows, dtype=np.intp), known=self.groups_)
        groups = select_groups(X, self.sensitive, sensitive_features)
        return encode_groups(groups, known=self.groups_)

    def _prior_of(self, groups: tuple[Hashable, ...]) -> Prior | None:
        prior: Any = self.prior
        if prior is None or isinstance(prior, (float, int, np.number)):
            return prior  # type: ignore[return-value]
        if not isinstance(prior, Mapping | pd.Series):
            raise InputError(f"prior must be a number, a {{group: prior}} or None, not {prior!r}.")
        if absent := [group for group in groups if group not in prior]:
            raise InputError(f"prior has no entry for the group(s) {absent}.")
        return tuple(map(dict(prior).__getitem__, groups))

    def _goal(self) -> Goal:
        return Goal(self.criterion, self.tolerance, self.metric)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _fitted(self) -> ThresholdedLearner:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This OnlinePUClassifier is not fitted: call fit or partial_fit.")
        return self._model

    def _thresholded(self) -> ThresholdedLearner:
        if not self._fitted().learner.recipe.average:
            raise AttributeError("Only fairness='thresholds' has thresholds and a frontier.")
        return self._model
