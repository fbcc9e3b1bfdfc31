"""The contract that every method must keep, built in or not: what `scarcefair check` runs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from scarcefair.benchmarks.pool import Pool
from scarcefair.benchmarks.protocols import experiment_of
from scarcefair.benchmarks.protocols.experiment import checked_decisions
from scarcefair.benchmarks.worker import load_method
from scarcefair.datasets.dataset import Dataset
from scarcefair.errors import InputError, UnusableDataError
from scarcefair.methods.contract import Learner, Method, Round
from scarcefair.registry import METHODS, Plugin
from scarcefair.spec import Spec

_ROWS = 600


def examine(spec: Spec, pool: Pool) -> Iterator[tuple[str, str | None]]:
    """Yield each requirement with what is wrong, or with None. The method runs only in a worker."""
    plugin = METHODS.find(spec.name)
    traits = pool.describe(plugin)
    yield "It loads in a worker.", traits if isinstance(traits, str) else None
    if not isinstance(traits, str):
        spec.resolve(traits.defaults)
        for requirement in _REQUIREMENTS:
            fault = pool.call(_fault, plugin, spec, requirement)
            yield requirement, fault
            if fault and requirement == _BASIC:
                return  # the rest would only repeat this fault


def _fault(plugin: Plugin, spec: Spec, requirement: str) -> str | None:
    try:
        _REQUIREMENTS[requirement](_Trial(load_method(plugin), spec))
    except BaseException as error:
        return plugin.explain(error)
    return None


@dataclass(frozen=True)
class _Trial:
    """Runs a method under its real protocol, on a small made-up dataset."""

    method: Method
    spec: Spec

    @property
    def streams(self) -> bool:
        return self.method.traits.kind == "stream_learner"

    def counts(self, data: Dataset, wrap: Callable[[Any], Any] = lambda fitted: fitted) -> object:
        traits = self.method.traits
        experiment = experiment_of("stream" if self.streams else "batch")
        base = (traits.bases or ["linear" if self.streams else "logistic"])[0]
        sizes = {"rounds": 20} if self.streams else {"labeled": 0.3}
        wrapped = Method(lambda *args, **settings: wrap(self.method(*args, **settings)), traits)
        task = experiment(data, 0, Spec(base, experiment.base_defaults(base)))
        settings = self.spec.resolve(traits.defaults)
        return task.run(wrapped, settings, experiment.conditions.model_validate(sizes)).counts

    def copes_with(self, data: Dataset) -> None:
        try:
            self.counts(data)
        except UnusableDataError:
            return
        except Exception as error:
            error.add_note("Return a rule, or raise scarcefair.errors.UnusableDataError.")
            raise


def _made_up(n_groups: int = 2, *, uninformative: bool = False, barren: bool = False) -> Dataset:
    rng = np.random.default_rng(0)
    group = rng.integers(n_groups, size=_ROWS)
    X = rng.normal(size=(_ROWS, 4)) + group[:, None] / 2
    label = (X[:, :2].sum(axis=1) + rng.logistic(size=_ROWS) > 1) & ~(barren & (group == 1))
    features = pd.DataFrame(X * (not uninformative), columns=list("abcd"))
    return Dataset(features, label.astype(np.int8), group, tuple("ABC"[:n_groups]), "", {})


def _decides(trial: _Trial) -> None:
    trial.counts(_made_up())


def _repeats(trial: _Trial) -> None:
    if trial.counts(_made_up()) != trial.counts(_made_up()):
        raise InputError("Two runs with one seed differ. Draw all randomness from `rng`.")


def _row_by_row(decide: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Wrap a rule so that each call is repeated, reversed, and made for one row alone."""

    def probe(inputs: Any, group: Any) -> Any:
        def decisions(rows: Any) -> Any:
            part = inputs[rows]
            answer = decide(part, None if group is None else group[rows])
            return checked_decisions(answer, part.shape[0])

        first = decisions(np.s_[:])
        for rows, fault in [
            (np.s_[:], "a second time. Return probabilities rather than drawing from them"),
            (np.s_[::-1], "in reverse order"),
            *((np.s_[row : row + 1], "one at a time") for row in range(min(5, len(first)))),
        ]:
            if not np.allclose(decisions(rows), first[rows], atol=1e-6):
                raise InputError(f"The same rows get other decisions {fault}.")
        return first

    return probe


class _Pestered:
    """A learner that is also asked to predict before every round."""

    def __init__(self, learner: Learner, blind: bool) -> None:
        self.learner, self.blind, self.started = learner, blind, False
        self.predict = _row_by_row(learner.predict)

    def learn(self, rows: Round) -> None:
        if self.started:
            self.learner.predict(rows.X, None if self.blind else rows.group)
        self.learner.learn(rows)
        self.started = True


def _keeps_no_state(trial: _Trial) -> None:
    blind = trial.method.traits.blind
    wrap: Any = (lambda learner: _Pestered(learner, blind)) if trial.streams else _row_by_row
    probed, plain = trial.counts(_made_up(), wrap), trial.counts(_made_up())
    # A method that does not repeat at all has been told so already.
    if probed != plain and plain == trial.counts(_made_up()):
        raise InputError("Predicting changed what it went on to learn or predict.")


def _takes_text(trial: _Trial) -> None:
    data = _made_up()
    words = sparse.csr_array(data.features.to_numpy(np.float32).clip(0))
    trial.copes_with(replace(data, features=words))


_BASIC = "It gives one decision for each row."
_REQUIREMENTS: dict[str, Callable[[_Trial], None]] = {
    _BASIC: _decides,
    "The same seed gives the same result.": _repeats,
    "Predicting changes no state, and each row is decided alone.": _keeps_no_state,
    "It copes with sparse features.": _takes_text,
    "It copes with three groups.": lambda trial: trial.copes_with(_made_up(3)),
    "It copes with tied scores.": lambda trial: trial.copes_with(_made_up(uninformative=True)),
    "It copes with a group that has no positives.": lambda t: t.copes_with(_made_up(barren=True)),
}
