"""The batch model that regret is measured against, and the objective that it minimises."""

import copy
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import minimize

from scarcefair.arrays import Floats
from scarcefair.errors import InputError
from scarcefair.methods.contract import Learner, Round
from scarcefair.methods.stream.backbones import HedgeMLP, unflattened
from scarcefair.methods.stream.histogram import Histogram
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.matrices import wrapped
from scarcefair.methods.stream.rates import count_flags, flag_rates
from scarcefair.methods.stream.risks import LOSSES, NonNegativeRisk, Term

MAX_ITERATIONS = 400


@dataclass(frozen=True)
class Comparator:
    """f_off. Without an objective it is just the learner after some epochs."""

    learner: Learner
    objective: Term | None = None
    details: dict[str, float] = field(default_factory=dict)


class BatchProblem:
    """A learner's objective on a whole set of rows, L2 included, for `scipy.optimize.minimize`.

    Intercepts are not penalised. An MLP's objective is the alpha-weighted sum of its heads', with
    the alphas held as the learner has them.
    """

    def __init__(self, learner: PULearner, rows: Round) -> None:
        self.learner = copy.deepcopy(learner)
        """A copy of the learner, which holds the parameters that were evaluated last."""
        self.objective = fixed_objective(self.learner, rows)
        self._X = wrapped(rows.X)

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """Return the objective's value and gradient."""
        backbone, gradient = self.learner.backbone, np.zeros(len(parameters))
        shapes = [weights.shape for weights in backbone.weights]
        parts, slopes = unflattened(parameters, shapes), unflattened(gradient, shapes)
        value = 0.0
        for weights, part, slope in zip(backbone.weights, parts, slopes, strict=True):
            weights.write(part)
            slope += weights.l2 * part
            value += np.vdot(slope, part) / 2
        forward = backbone.forward(self._X)
        gradients = backbone.backward(forward, self.objective)
        for slope, (summed, at) in zip(slopes, gradients, strict=True):
            slope[at] += summed / self._X.shape[0]
        return float(value + backbone.alpha @ self.objective.value(forward.heads)), gradient


def flat_parameters(learner: PULearner) -> Floats:
    """Return a copy of the weights. A linear learner's are its coefficients, then its intercept."""
    return np.concatenate([w.read().ravel() for w in learner.backbone.weights], dtype=np.float64)


def fixed_objective(learner: PULearner, rows: Round) -> Term:
    """Set the learner's running statistics to those of these rows, and return its objective.

    The fairness terms keep the branches that apply at its present scores.
    """
    recipe, n_groups = learner.recipe, len(learner.flag_rate)
    if (prior := learner.monitor.counts.prior) is not None:
        learner.flag_rate = flag_rates(count_flags(rows.flagged, rows.group, n_groups), prior)
    if learner.fairness is not None:
        flagged, flag_rate = learner.evidence(rows, of_labels=recipe.labels_for_fairness)
        learner.fairness.histogram = Histogram(n_groups, share=1, memory=len(flagged))
        learner.fairness.histogram.add(learner.scores(rows.X), flagged, rows.group)
        learner.fairness.refresh(flag_rate)
    objective = learner.objective(rows)
    if recipe.risk == "nnpu":
        # All the rows are enough to tell the sign of R-, with no running mean.
        objective.terms[0] = NonNegativeRisk(
            LOSSES[recipe.loss], rows.flagged / learner.flag_rate[rows.group]
        )
    return objective


def has_optimum(learner: Learner) -> bool:
    """Say whether the learner has a fixed objective with a minimum.

    Without L2 a PU risk can fall without end, and the rate penalty moves with the learner's past.
    """
    return type(learner) is PULearner and learner.recipe.l2 > 0 and not learner.recipe.penalty


def comparator_from(trained: Learner, stream: Round) -> Comparator:
    """Carry a trained learner on to the minimum of its objective on the stream, if it has one."""
    if not (isinstance(trained, PULearner) and has_optimum(trained)):
        return Comparator(trained)
    problem = BatchProblem(trained, stream)
    try:
        with np.errstate(over="raise", invalid="raise"):
            best = minimize(
                problem,
                flat_parameters(trained),
                jac=True,
                method="L-BFGS-B",
                options={"maxiter": MAX_ITERATIONS, "ftol": 1e-12, "gtol": 1e-7},
            )
    except FloatingPointError as error:
        # A network's scores grow faster than the L2 term as its weights are scaled up.
        raise InputError(
            "The batch objective falls without end, so there is no model to measure regret "
            "against. On an MLP, use a risk that is bounded below, as with loss=squared."
        ) from error
    _, gradient = problem(best.x)
    details = {"batch_gradient_norm": float(np.linalg.norm(gradient))}
    return Comparator(problem.learner, problem.objective, details)


def best_in_hindsight(batch: Comparator, online: Learner, stream: Round) -> Comparator:
    """Search on from the online network too, whose local optimum may be the better one."""
    objective = batch.objective
    if objective is None or not (
        isinstance(online, PULearner) and isinstance(online.backbone, HedgeMLP)
    ):
        return batch
    other = replace(comparator_from(online, stream), objective=objective)
    return min(batch, other, key=lambda found: objective_value(found.learner, objective, stream))


def objective_value(learner: Learner, objective: Term, stream: Round) -> float:
    """Return the objective, L2 included, on the very rows that the comparator was fitted to."""
    assert isinstance(learner, PULearner)
    l2_term = sum(float(np.vdot(w.l2 * w.read(), w.read())) / 2 for w in learner.backbone.weights)
    return float(objective.value(learner.scores(stream.X))) + l2_term
