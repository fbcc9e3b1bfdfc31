"""What happens inside a worker process."""

import os
import random
import threading
import time
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from scarcefair.benchmarks.protocols import experiment_of
from scarcefair.benchmarks.task import Run
from scarcefair.datasets.dataset import Dataset
from scarcefair.errors import InputError, UnusableDataError
from scarcefair.methods.contract import Method, Traits
from scarcefair.registry import Plugin
from scarcefair.results.storage.record import Outcome, Record
from scarcefair.spec import Spec, is_plain

if TYPE_CHECKING:
    from scarcefair.benchmarks.protocols.experiment import Experiment

_datasets: dict[str, Dataset] = {}
_experiments: dict[str, "Experiment[Any]"] = {}


def start(parent: int) -> None:
    """Prepare a new worker process."""
    # One thread each: the workers fill the cores, and sums come out the same for any --jobs.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    threadpool_limits(1)
    warnings.simplefilter("ignore")
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def describe(plugin: Plugin) -> Traits | str:
    """Return a method's traits, or the reason why it does not load."""
    try:
        traits = load_method(plugin).traits
        for name, default in traits.defaults.items():
            if not is_plain(default):
                raise InputError(
                    f"The setting {name!r} must be a number, a string, None or a tuple of those, "
                    "so that it can be recorded."
                )
        return traits
    except BaseException as error:  # a drop-in may even call sys.exit
        return plugin.explain(error)


def perform(run: Run, dataset: Dataset | None) -> Record:
    """Make one run. The dataset comes along only if this worker has not had it yet."""
    setup = run.setup
    if dataset is not None:
        _datasets[setup.data_hash] = dataset
    started = time.perf_counter()
    try:
        if run.task not in _experiments:
            _experiments.clear()
            base = Spec(setup.base.name, setup.base.settings)
            _experiments[run.task] = experiment_of(setup.protocol)(
                _datasets[setup.data_hash], setup.seed, base
            )
        method = load_method(run.plugin)
        # A drop-in that ignores its `rng` still repeats, whichever worker it lands on.
        random.seed(setup.seed)
        np.random.seed(setup.seed)  # noqa: NPY002
        outcome = _experiments[run.task].run(method, setup.method.settings, run.conditions)
    except UnusableDataError as error:
        outcome = Outcome(status="unusable", reason=str(error))
    except BaseException as error:
        outcome = Outcome(status="failed", reason=run.plugin.explain(error))
    return run.recorded(outcome, time.perf_counter() - started)


@cache
def load_method(plugin: Plugin) -> Method:
    method = plugin.load()
    if not isinstance(method, Method):
        raise InputError(
            f"Decorate {plugin.name} with scarcefair.postprocessor, .classifier or .stream_learner."
        )
    return method


def _exit_with(parent: int) -> None:
    """Leave no orphan behind a command that was killed."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
