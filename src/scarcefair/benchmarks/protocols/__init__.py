"""What a method is shown and how it is scored, for each kind of experiment."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scarcefair.benchmarks.protocols.experiment import Experiment


def experiment_of(protocol: str) -> "type[Experiment[Any]]":
    """Return the class that runs a protocol: `BatchExperiment` in `batch.py`, and so on."""
    module = import_module(f"{__name__}.{protocol}")
    experiment: type[Experiment[Any]] = getattr(module, f"{protocol.title()}Experiment")
    return experiment
