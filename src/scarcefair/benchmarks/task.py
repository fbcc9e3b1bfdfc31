"""The units of work, as plain values that can be sent to any worker."""

from dataclasses import dataclass

from scarcefair.benchmarks.protocols.experiment import Conditions
from scarcefair.registry import Plugin
from scarcefair.results.storage.record import Outcome, Record, RunSetup


@dataclass(frozen=True)
class Run:
    """One method under one set of conditions: it becomes one record."""

    setup: RunSetup
    plugin: Plugin
    conditions: Conditions
    task: str
    """Runs with the same value share a split and a base fit, and so go to one worker in a row."""

    def recorded(self, outcome: Outcome, seconds: float) -> Record:
        return Record(**dict(self.setup), outcome=outcome, seconds=round(seconds, 3))


Task = list[Run]
