"""A learner's objective on a whole set of rows, as a function of one vector of parameters."""

import copy

import numpy as np

from scarcefair.arrays import Floats
from scarcefair.methods.contract import Round
from scarcefair.methods.stream.learner import PULearner


def flat_parameters(learner: PULearner) -> Floats:
    """Return a copy of the weights. A linear learner's are its coefficients, then its intercept."""
    return np.concatenate([w.read().ravel() for w in learner.backbone.weights], dtype=np.float64)


class BatchProblem:
    """Risk + fairness terms + l2 / 2 * |weights|^2, to hand to `scipy.optimize.minimize`.

    Intercepts are not penalised. An MLP's objective is the alpha-weighted sum of its heads', with
    the alphas held as the learner has them. See `PULearner.fixed_objective` for `signs_from`.
    """

    def __init__(self, learner: PULearner, rows: Round, signs_from: Floats | None = None) -> None:
        self.objective = learner.fixed_objective(rows, signs_from)
        self.learner = copy.deepcopy(learner)
        """A copy of the learner, which holds the parameters that were evaluated last."""
        self._X = rows.X

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """Return the objective's value and gradient."""
        backbone, gradient = self.learner.backbone, np.zeros(len(parameters))
        value = 0.0
        for weights, part, slope in zip(
            backbone.weights, self._parts(parameters), self._parts(gradient), strict=True
        ):
            weights.write(part)
            value += weights.l2 / 2 * np.vdot(part, part)
            slope += weights.l2 * part
        _, heads, gradients = backbone.backward(self._X, lambda _: self.objective)
        for slope, (summed, at) in zip(self._parts(gradient), gradients, strict=True):
            slope[at] += summed / self._X.shape[0]
        return float(value + backbone.alpha @ self.objective.value(heads)), gradient

    def _parts(self, flat: Floats) -> list[Floats]:
        shapes = [weights.shape for weights in self.learner.backbone.weights]
        parts = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes[:-1]]))
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
