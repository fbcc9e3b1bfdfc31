"""The models that score rows, and turn an objective's slopes into a step."""

import math
from typing import NamedTuple

import numpy as np

from scarcefair.arrays import Floats, Matrix
from scarcefair.errors import InputError, unknown_name
from scarcefair.methods.stream.matrices import Gradient, weight_gradient
from scarcefair.methods.stream.risks import Term
from scarcefair.methods.stream.weights import Weights
from scarcefair.spec import Settings, Spec

BACKBONES: dict[str, Settings] = {"linear": {}, "mlp": {"depth": 2, "width": 128}}

_DAMPING = 0.3
"""Keeps a word that is seen once or twice from earning as large a weight as a common one."""
_MLP_DAMPING = 0.01


class Forward(NamedTuple):
    """What a backbone computed on some rows, as the backward pass needs it."""

    scores: Floats
    heads: Floats
    """Each head's scores. A linear model has one head."""
    activations: list[Matrix]
    """The rows, and then each hidden layer's outputs."""


def backbone_defaults(name: str) -> Settings:
    if name not in BACKBONES:
        raise unknown_name("backbone", name, BACKBONES)
    return dict(BACKBONES[name])


def build_backbone(
    spec: Spec, n_features: int, rng: np.random.Generator, optimizer: str, l2: float
) -> "LinearModel | HedgeMLP":
    settings = spec.resolve(backbone_defaults(spec.name))
    if spec.name == "linear":
        return LinearModel(n_features, optimizer, l2)
    if not all(isinstance(size, int | np.integer) and size >= 1 for size in settings.values()):
        raise InputError(f"An MLP's depth and width must be whole numbers from 1, not {spec}.")
    return HedgeMLP(n_features, optimizer, l2, rng, **settings)


class RowNorm:
    """The running root mean square of the rows' lengths, which makes steps free of X's units."""

    def __init__(self) -> None:
        self.value = 1.0
        self._sum = 0.0
        self._n_rows = 0

    def add(self, X: Matrix) -> None:
        n_rows = min(X.shape[0], 64)  # a sample of each round is enough
        entries = X[:n_rows] if isinstance(X, np.ndarray) else X.data[: X.indptr[n_rows]]
        self._sum += float(np.vdot(entries, entries))
        self._n_rows += n_rows
        self.value = math.sqrt(self._sum / self._n_rows) or 1.0
        if self._n_rows < 16:
            # The first few rows may be short by chance, and would then earn huge steps.
            self.value = max(self.value, 1.0)


class LinearModel:
    """f(x) = w . x + b, from zero. The intercept has no L2 penalty."""

    alpha = np.ones(1)

    def __init__(self, n_features: int, optimizer: str, l2: float) -> None:
        self._coef = Weights(np.zeros(n_features), optimizer, damping=_DAMPING, l2=l2)
        self._intercept = Weights(np.zeros(1), optimizer, damping=_DAMPING)
        self.row_norm = RowNorm()
        self.weights = [self._coef, self._intercept]

    @property
    def coef(self) -> Floats:
        return self._coef.read(averaged=True).copy()

    @property
    def intercept(self) -> float:
        return float(self._intercept.read(0, averaged=True))

    def scores(self, X: Matrix) -> Floats:
        return self._coef.applied_to(X, averaged=True) + self.intercept

    def forward(self, X: Matrix) -> Forward:
        if isinstance(X, np.ndarray):
            X = X.astype(np.float64, copy=False)
        scores = self._coef.applied_to(X) + self._intercept.read(0)
        return Forward(scores, scores[None], [X])

    def backward(self, forward: Forward, objective: Term) -> list[Gradient]:
        """Return a gradient for each of `weights`."""
        slopes = objective.slopes(forward.scores)
        return [weight_gradient(forward.activations[0], slopes), Gradient(slopes.sum(), 0)]

    def step(self, forward: Forward, objective: Term, n_rows: int, size: float) -> None:
        self._coef.pace = 1 / self.row_norm.value
        self._coef.damping = _DAMPING * self.row_norm.value**2
        for weights, gradient in zip(self.weights, self.backward(forward, objective), strict=True):
            weights.step(gradient, n_rows, size)


class _Layer:
    def __init__(self, values: Floats, optimizer: str, l2: float, pace: float) -> None:
        self.matrix = Weights(values, optimizer, damping=_MLP_DAMPING, l2=l2, pace=pace)
        self.bias = Weights(np.zeros_like(values[0]), optimizer, damping=_MLP_DAMPING, pace=pace)

    def forward(self, inputs: Matrix, averaged: bool) -> Floats:
        outputs = self.matrix.applied_to(inputs, averaged=averaged)
        outputs += self.bias.read(averaged=averaged)
        return outputs


def _layer_gradients(inputs: Matrix, slopes: Floats) -> list[Gradient]:
    # A product with ones sums the rows several times faster than `sum` does.
    return [weight_gradient(inputs, slopes), Gradient(np.ones(len(slopes), np.float32) @ slopes)]


class HedgeMLP:
    """ReLU layers with a head on each, mixed by hedge backpropagation (Sahoo et al. 2018).

    The score is the alpha-weighted sum of the heads, and the gradient that of their
    alpha-weighted objectives. Then each alpha is multiplied by 0.99 ** its head's objective,
    floored at 0.2 / depth, and all are renormalised.
    """

    def __init__(
        self,
        n_features: int,
        optimizer: str,
        l2: float,
        rng: np.random.Generator,
        *,
        depth: int,
        width: int,
    ) -> None:
        def layer(n_inputs: int, n_outputs: int, spread: float, pace: float) -> _Layer:
            values = rng.standard_normal((n_inputs, n_outputs), dtype=np.float32)
            values *= spread
            return _Layer(values, optimizer, l2, pace)

        he = math.sqrt(2 / width)
        hidden = [layer(n_features, width, 0.1, 0.1)]
        hidden += [layer(width, width, he, 2 / width) for _ in range(depth - 1)]
        heads = [layer(width, 1, 1 / width, 1 / width**0.5) for _ in range(depth)]
        self._levels = list(zip(hidden, heads, strict=True))
        self.row_norm = RowNorm()
        self.alpha = np.full(depth, 1 / depth)
        self.weights = [w for pair in self._levels for one in pair for w in (one.matrix, one.bias)]

    def scores(self, X: Matrix) -> Floats:
        # In blocks, so that the activations of a large X are never all held at once.
        blocks = (X[start : start + 4096] for start in range(0, X.shape[0] or 1, 4096))
        return np.concatenate([self.forward(x, averaged=True).scores for x in blocks])

    def forward(self, X: Matrix, *, averaged: bool = False) -> Forward:
        activations = [X.astype(np.float32, copy=False) * np.float32(1 / self.row_norm.value)]
        heads = np.empty((len(self._levels), X.shape[0]))
        for level, (layer, head) in enumerate(self._levels):
            outputs = layer.forward(activations[-1], averaged)
            activations.append(np.maximum(outputs, 0, out=outputs))
            heads[level] = head.forward(outputs, averaged)[:, 0]
        return Forward(self.alpha @ heads, heads, activations)

    def backward(self, forward: Forward, objective: Term) -> list[Gradient]:
        """Return a gradient for each of `weights`."""
        weighted = self.alpha[:, None] * objective.slopes(forward.heads)
        head_slopes = weighted.astype(np.float32)[..., None]
        gradients: list[Gradient] = []
        from_above = None
        for level, (layer, head) in reversed(list(enumerate(self._levels))):
            inputs, outputs = forward.activations[level : level + 2]
            slopes = head_slopes[level] * head.matrix.read().T
            if from_above is not None:
                slopes += from_above
            slopes *= outputs > 0
            from_above = slopes @ layer.matrix.read().T if level else None
            gradients[:0] = _layer_gradients(outputs, head_slopes[level])
            gradients[:0] = _layer_gradients(inputs, slopes)
        return gradients

    def step(self, forward: Forward, objective: Term, n_rows: int, size: float) -> None:
        for weights, gradient in zip(self.weights, self.backward(forward, objective), strict=True):
            weights.step(gradient, n_rows, size)
        if n_rows:
            values = objective.value(forward.heads)
            alpha = self.alpha * 0.99 ** (values - values.min())
            alpha = np.maximum(alpha / alpha.sum(), 0.2 / len(alpha))
            self.alpha = alpha / alpha.sum()
