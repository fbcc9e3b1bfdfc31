"""The datasets and methods that one command uses: each found, checked and loaded once."""

from collections.abc import Callable
from dataclasses import dataclass

from scarcefair.benchmarks.keys import Identity, identify
from scarcefair.datasets.dataset import Dataset
from scarcefair.datasets.load import dataset_defaults, load_dataset, load_table
from scarcefair.datasets.sources import Sources
from scarcefair.datasets.tables.source import TableSource
from scarcefair.errors import DatasetUnavailableError
from scarcefair.methods.contract import Traits
from scarcefair.registry import METHODS, Plugin
from scarcefair.results.storage.record import Part
from scarcefair.spec import Settings, Spec

OWN_TABLE = ""
"""Stands in a grid for the table given with `--data`, whatever its file is called."""


@dataclass(frozen=True)
class Unavailable:
    """Why something could not be loaded. The rest of the sweep goes on without it."""

    name: str
    reason: str


@dataclass(frozen=True)
class FoundMethod:
    part: Part
    plugin: Plugin
    traits: Traits
    identity: Identity


class Catalog:
    def __init__(
        self,
        sources: Sources,
        table: TableSource | None,
        describe: Callable[[Plugin], Traits | str],
    ) -> None:
        self._sources = sources
        self._table = table
        self._describe = describe
        self._plugins: dict[str, tuple[Plugin, Traits, Identity] | Unavailable] = {}
        self._parts = {OWN_TABLE: Part(name=table.name, label=table.name)} if table else {}
        self._datasets: dict[str, Dataset | Unavailable] = {}

    def method(self, text: str) -> FoundMethod | Unavailable:
        spec = Spec.parse(text)
        if spec.name not in self._plugins:
            self._plugins[spec.name] = self._inspect(METHODS.find(spec.name))
        if isinstance(found := self._plugins[spec.name], Unavailable):
            return found
        plugin, traits, identity = found
        return FoundMethod(part_of(spec, traits.defaults), plugin, traits, identity)

    def dataset_part(self, text: str) -> Part:
        """Check a dataset's name and options without loading it."""
        if text not in self._parts:
            spec = Spec.parse(text)
            try:
                self._parts[text] = part_of(spec, dataset_defaults(spec.name))
            except DatasetUnavailableError as error:
                self._parts[text] = Part(name=spec.name, label=str(spec))
                self._datasets[str(spec)] = Unavailable(str(spec), str(error))
        return self._parts[text]

    def is_text(self, text: str) -> bool:
        if text == OWN_TABLE and self._table:
            return self._table.text is not None
        return "features" in self.dataset_part(text).settings

    def dataset(self, text: str) -> Dataset | Unavailable:
        label = self.dataset_part(text).label
        if label not in self._datasets:
            self._datasets[label] = self._load(text, label)
        return self._datasets[label]

    def _inspect(self, plugin: Plugin) -> tuple[Plugin, Traits, Identity] | Unavailable:
        traits = self._describe(plugin)
        if isinstance(traits, str):
            return Unavailable(plugin.name, traits)
        return plugin, traits, identify("method", plugin)

    def _load(self, text: str, label: str) -> Dataset | Unavailable:
        if text == OWN_TABLE and self._table:
            # The command is about this table, so it does not go on without it.
            return load_table(self._table, self._sources)
        try:
            return load_dataset(text, self._sources)
        except DatasetUnavailableError as error:
            return Unavailable(label, str(error))


def part_of(spec: Spec, defaults: Settings) -> Part:
    label = str(spec.without(defaults))
    return Part(name=spec.name, label=label, settings=dict(spec.resolve(defaults)))
