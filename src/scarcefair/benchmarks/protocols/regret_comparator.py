"""The batch model that regret is measured against, and the objective that it minimises."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize

from scarcefair.arrays import Floats
from scarcefair.errors import InputError
from scarcefair.methods.contract import Learner, Round
from scarcefair.methods.stream.batch import BatchProblem, flat_parameters
from scarcefair.methods.stream.learner import Objective, PULearner

MAX_ITERATIONS = 400


@dataclass(frozen=True)
class Comparator:
    """f_off. Without an objective it is just the learner after some epochs."""

    learner: Learner
    objective: Objective | None = None
    details: dict[str, float] = field(default_factory=dict)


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


def objective_value(learner: PULearner, objective: Objective, stream: Round) -> float:
    """Return the objective, L2 included, on the very rows that the comparator was fitted to."""
    parts: list[tuple[float, Floats]] = [(w.l2, w.read()) for w in learner.backbone.weights]
    l2_term = sum(l2 / 2 * float(np.vdot(values, values)) for l2, values in parts)
    return float(objective.value(learner.decision_function(stream.X))) + l2_term
