"""The models that score rows, and turn an objective's slopes into a step."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scarcefair.arrays import Floats, Matrix
from scarcefair.errors import InputError, unknown_name
from scarcefair.methods.stream.risks import Term
from scarcefair.methods.stream.weights import ALL, Gradient, Index, Weights, used_columns
from scarcefair.spec import Settings, Spec

BACKBONES: dict[str, Settings] = {"linear": {}, "mlp": {"depth": 2, "width": 128}}

_DAMPING = 0.3
"""Keeps a word that is seen once or twice from earning as large a weight as a common one."""
_MLP_DAMPING = 0.01

Reader = Callable[[Weights, Index], Floats]
Observer = Callable[[Floats], Term]
"""Is shown the scores given before learning, and returns the objective to step down."""


def backbone_defaults(name: str) -> Settings:
    if name not in BACKBONES:
        raise unknown_name("backbone", name, BACKBONES)
    return dict(BACKBONES[name])


def build_backbone(
    spec: Spec, n_features: int, rng: np.random.Generator, optimizer: str, l2: float
) -> "Linear | HedgeMLP":
    settings = spec.resolve(backbone_defaults(spec.name))
    if spec.name == "linear":
        return Linear(n_features, optimizer, l2)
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
        entries = X.ravel("K") if isinstance(X, np.ndarray) else X.data
        self._sum += float(entries @ entries)
        self._n_rows += X.shape[0]
        self.value = math.sqrt(self._sum / self._n_rows) or 1.0


class Linear:
    """f(x) = w . x + b, from zero. The intercept has no L2 penalty."""

    alpha = np.ones(1)

    def __init__(self, n_features: int, optimizer: str, l2: float) -> None:
        self._coef = Weights(np.zeros(n_features), optimizer, l2=l2)
        self._intercept = Weights(np.zeros(1), optimizer, damping=_DAMPING)
        self._norm = RowNorm()
        self.weights = [self._coef, self._intercept]

    @property
    def coef(self) -> Floats:
        return self._coef.average().copy()

    @property
    def intercept(self) -> float:
        return float(self._intercept.average()[0])

    def scores(self, X: Matrix) -> Floats:
        columns, X = used_columns(X, np.float64)
        scores: Floats = X @ self._coef.average(columns) + self._intercept.average()
        return scores

    def backward(self, X: Matrix, observe: Observer) -> tuple[Term, Floats, list[Gradient]]:
        """Return the objective, the heads' scores, and a gradient for each of `weights`."""
        columns, X = used_columns(X, np.float64)
        coef, intercept = self._coef.read(columns), self._intercept.read()
        scores = X @ coef + intercept
        objective = observe(scores)
        slopes = objective.slopes(scores)
        gradients = [
            Gradient(X.T @ slopes, coef, columns),
            Gradient(slopes.sum(keepdims=True), intercept, ALL),
        ]
        return objective, scores[None], gradients

    def learn(self, X: Matrix, observe: Observer, step: float, kept: float) -> None:
        *_, gradients = self.backward(X, observe)
        self._norm.add(X)
        self._coef.pace = 1 / self._norm.value
        self._coef.damping = _DAMPING * self._norm.value**2
        for weights, gradient in zip(self.weights, gradients, strict=True):
            weights.step(gradient, X.shape[0], step, kept)


class _Layer:
    def __init__(self, values: Floats, optimizer: str, l2: float, pace: float) -> None:
        self.matrix = Weights(values, optimizer, l2=l2, pace=pace, damping=_MLP_DAMPING)
        self.bias = Weights(
            np.zeros(values.shape[1], dtype=values.dtype),
            optimizer,
            pace=pace,
            damping=_MLP_DAMPING,
        )

    def forward(self, inputs: Matrix, read: Reader, index: Index = ALL) -> "_Pass":
        matrix, bias = read(self.matrix, index), read(self.bias, ALL)
        outputs = inputs @ matrix
        outputs += bias
        return _Pass(inputs, index, matrix, bias, outputs)


class _Pass(NamedTuple):
    """What one layer read and computed, kept for the way back."""

    inputs: Matrix
    at: Index
    matrix: Floats
    bias: Floats
    outputs: Floats

    def gradients(self, slopes: Floats) -> list[Gradient]:
        return [
            Gradient(self.inputs.T @ slopes, self.matrix, self.at),
            Gradient(np.ones(len(slopes), dtype=slopes.dtype) @ slopes, self.bias, ALL),
        ]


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
        self._norm = RowNorm()
        self.alpha = np.full(depth, 1 / depth)
        self.weights = [w for pair in self._levels for one in pair for w in (one.matrix, one.bias)]

    def scores(self, X: Matrix) -> Floats:
        return self.alpha @ self._forward(X, Weights.average)[1]

    def backward(self, X: Matrix, observe: Observer) -> tuple[Term, Floats, list[Gradient]]:
        """Return the objective, the heads' scores, and a gradient for each of `weights`."""
        passes, heads = self._forward(X, Weights.read)
        objective = observe(self.alpha @ heads)
        head_slopes = (self.alpha[:, None] * objective.slopes(heads)).astype(np.float32)[..., None]
        gradients: list[Gradient] = []
        from_above = None
        for level, (hidden, head) in reversed(list(enumerate(passes))):
            slopes = head_slopes[level] * head.matrix.T
            if from_above is not None:
                slopes += from_above
            slopes *= hidden.outputs > 0
            from_above = slopes @ hidden.matrix.T if level else None
            gradients[:0] = hidden.gradients(slopes) + head.gradients(head_slopes[level])
        return objective, heads, gradients

    def learn(self, X: Matrix, observe: Observer, step: float, kept: float) -> None:
        self._norm.add(X)
        objective, heads, gradients = self.backward(X, observe)
        for weights, gradient in zip(self.weights, gradients, strict=True):
            weights.step(gradient, X.shape[0], step, kept)
        values = objective.value(heads)
        alpha = self.alpha * 0.99 ** (values - values.min())
        alpha = np.maximum(alpha / alpha.sum(), 0.2 / len(alpha))
        self.alpha = alpha / alpha.sum()

    def _forward(self, X: Matrix, read: Reader) -> tuple[list[tuple[_Pass, _Pass]], Floats]:
        index, X = used_columns(X, np.float32)
        inputs = X * np.float32(1 / self._norm.value)
        passes = []
        for layer, head in self._levels:
            hidden = layer.forward(inputs, read, index)
            index, inputs = ALL, np.maximum(hidden.outputs, 0, out=hidden.outputs)
            passes.append((hidden, head.forward(inputs, read)))
        return passes, np.array([head.outputs[:, 0] for _, head in passes], dtype=np.float64)
