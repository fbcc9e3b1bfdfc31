"""The models that score rows, and turn an objective's slopes into a step."""

import math
from typing import Any, NamedTuple

import numpy as np

from scarcefair.arrays import Floats, Matrix
from scarcefair.errors import InputError, unknown_name
from scarcefair.methods.stream.matrices import Gradient, as_csr, weight_gradient, wrapped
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
    inputs: Matrix
    hidden: Any = None
    """A network's outputs, by level, unit and row: NumPy is fastest along a long last axis."""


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

    def scores(self, X: Matrix) -> Floats:
        intercept = self._intercept.read(0, averaged=True)
        return self._coef.applied_to(wrapped(X), averaged=True) + intercept

    def forward(self, X: Matrix) -> Forward:
        X = X.astype(np.float64, copy=False) if isinstance(X, np.ndarray) else wrapped(X)
        scores = self._coef.applied_to(X) + self._intercept.read(0)
        return Forward(scores, scores[None], X)

    def backward(self, forward: Forward, objective: Term) -> list[Gradient]:
        """Return a gradient for each of `weights`."""
        slopes = objective.slopes(forward.scores)
        return [weight_gradient(forward.inputs, slopes), Gradient(slopes.sum(), 0)]

    def step(self, forward: Forward, objective: Term, n_rows: int, size: float) -> None:
        self._coef.pace = 1 / self.row_norm.value
        self._coef.damping = _DAMPING * self.row_norm.value**2
        for weights, gradient in zip(self.weights, self.backward(forward, objective), strict=True):
            weights.step(gradient, n_rows, size)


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
        def drawn(*shape: int, spread: float) -> Floats:
            return rng.standard_normal(shape, dtype=np.float32) * np.float32(spread)

        first = drawn(n_features, width, spread=0.1)
        inner = drawn(depth - 1, width, width, spread=math.sqrt(2 / width))
        heads = drawn(depth, width, 1, spread=1 / width)
        # The small arrays are stepped as one vector, since NumPy's calls cost more than their work.
        parts = [
            # Values, L2 penalty and pace.
            (inner, l2, 2 / width),
            (np.zeros((depth, width, 1)), 0, np.r_[0.1, [2 / width] * (depth - 1)][:, None, None]),
            (heads, l2, width**-0.5),
            (np.zeros((depth, 1)), 0, width**-0.5),
        ]
        table = np.hstack([np.reshape(np.broadcast_arrays(*part), (3, -1)) for part in parts])
        # The penalty is summed over the whole stream, so it keeps its double precision.
        values, l2s, paces = table[0].astype(np.float32), table[1], table[2].astype(np.float32)
        self._first = Weights(first, optimizer, damping=_MLP_DAMPING, l2=l2, pace=0.1)
        self._rest = Weights(values, optimizer, damping=_MLP_DAMPING, l2=l2s, pace=paces)
        self._shapes = [part[0].shape for part in parts]
        self.row_norm = RowNorm()
        self.alpha = np.full(depth, 1 / depth)
        self.weights = [self._first, self._rest]

    def scores(self, X: Matrix) -> Floats:
        # In blocks, so that the activations of a large X are never all held at once.
        blocks = (X[start : start + 4096] for start in range(0, X.shape[0] or 1, 4096))
        return np.concatenate([self.forward(x, averaged=True).scores for x in blocks])

    def forward(self, X: Matrix, *, averaged: bool = False) -> Forward:
        X = (X if isinstance(X, np.ndarray) else as_csr(X)).astype(np.float32, copy=False)
        X = wrapped(X * np.float32(1 / self.row_norm.value))
        inner, biases, heads, head_biases = unflattened(
            self._rest.read(averaged=averaged), self._shapes
        )
        hidden = np.empty((*biases.shape[:2], X.shape[0]), np.float32)
        hidden[0] = self._first.applied_to(X, averaged=averaged).T
        for level, outputs in enumerate(hidden):
            if level:
                np.matmul(inner[level - 1].T, hidden[level - 1], out=outputs)
            outputs += biases[level]
            np.maximum(outputs, 0, out=outputs)
        scores = ((heads.mT @ hidden)[:, 0] + head_biases).astype(np.float64)
        return Forward(self.alpha @ scores, scores, X, hidden)

    def backward(self, forward: Forward, objective: Term) -> list[Gradient]:
        """Return a gradient for each of `weights`."""
        inner, _, heads, _ = unflattened(self._rest.read(), self._shapes)
        weighted = self.alpha[:, None] * objective.slopes(forward.heads)
        hidden, head_slopes = forward.hidden, weighted.astype(np.float32)
        slopes, is_active = heads * head_slopes[:, None], hidden > 0
        for level in reversed(range(len(hidden))):
            slopes[level] *= is_active[level]
            if level:
                slopes[level - 1] += inner[level - 1] @ slopes[level]
        # A product with ones sums the rows several times faster than `sum` does.
        ones = np.ones(hidden.shape[2], np.float32)
        rest = (
            hidden[:-1] @ slopes[1:].mT,
            slopes @ ones,
            hidden @ head_slopes[..., None],
            head_slopes @ ones,
        )
        return [weight_gradient(forward.inputs, slopes[0].T), Gradient(np.concatenate(rest, None))]

    def step(self, forward: Forward, objective: Term, n_rows: int, size: float) -> None:
        for weights, gradient in zip(self.weights, self.backward(forward, objective), strict=True):
            weights.step(gradient, n_rows, size)
        if n_rows:
            values = objective.value(forward.heads)
            alpha = self.alpha * 0.99 ** (values - values.min())
            alpha = np.maximum(alpha / alpha.sum(), 0.2 / len(alpha))
            self.alpha = alpha / alpha.sum()


def unflattened(flat: Floats, shapes: list[tuple[int, ...]]) -> list[Floats]:
    """Cut a vector into views of these shapes."""
    parts, start = [], 0
    for shape in shapes:
        stop = start + math.prod(shape)
        parts.append(flat[start:stop].reshape(shape))
        start = stop
    return parts
