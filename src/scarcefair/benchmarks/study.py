"""The schema of a study file."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, PositiveInt

from scarcefair.registry import STUDIES
from scarcefair.results.storage.layout import Claim, Figure, Table
from scarcefair.results.storage.record import Plain
from scarcefair.schema import read_toml

Preset = Literal["quick", "paper"]
Protocol = Literal["batch", "consistency", "stream", "regret"]
Names = Annotated[list[str], Field(min_length=1)]


class RunGrid(Plain):
    """Every combination of dataset, base, method, conditions and seed."""

    datasets: Names
    methods: Names
    bases: Names
    conditions: dict[str, Any] = {}
    """The protocol's conditions. A list is swept: each of its values makes runs of its own."""
    seeds: PositiveInt = 5


class Variation(Plain):
    """A `[[grids]]` entry. What it leaves out comes from the top of the file."""

    preset: Preset | None = None
    """The only preset that runs it. By default, both."""
    datasets: Names | None = None
    methods: Names | None = None
    bases: Names | None = None
    conditions: dict[str, Any] = {}
    seeds: PositiveInt | None = None


class Study(RunGrid):
    """A study: its own grid or, if it lists variations of that, their union."""

    title: str
    description: str = ""
    protocol: Protocol = "batch"
    optional: list[str] = []
    """Drop-in methods and datasets that take part only where they are present."""
    grids: list[Variation] = [Variation()]
    tables: list[Table] = []
    figures: list[Figure] = []
    claims: list[Claim] = []

    @classmethod
    def named(cls, name: str) -> Self:
        plugin = STUDIES.find(name)
        # An installed package's entry point leads to the path of its study file.
        path: Any = plugin.path or plugin.load()
        return read_toml(cls, path)

    def grids_of(self, preset: Preset) -> list[RunGrid]:
        inherited = {field: getattr(self, field) for field in RunGrid.model_fields}
        return [
            RunGrid.model_validate(
                inherited
                | variation.model_dump(exclude={"preset"}, exclude_none=True)
                | {"conditions": self.conditions | variation.conditions}
            )
            for variation in self.grids
            if variation.preset in (None, preset)
        ]


def built_in_studies() -> list[str]:
    """Return their names in reading order: each paper's main table, and then the rest of it."""

    def place(name: str) -> tuple[int, bool]:
        return get_args(Protocol).index(Study.named(name).protocol), not name.endswith("-table")

    return sorted((p.name for p in STUDIES.plugins() if p.origin == "built-in"), key=place)
