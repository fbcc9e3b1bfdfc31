"""`scarcefair list`, `fetch`, `new` and `check`."""

from collections.abc import Callable
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from scarcefair.benchmarks import DEFAULT_TIME_LIMIT
from scarcefair.cli import options
from scarcefair.errors import unknown_name
from scarcefair.registry import DATASETS, METHODS, STUDIES, Plugin, Registry
from scarcefair.spec import Spec


def list_all() -> None:
    """List the studies, datasets, methods and bases."""
    from scarcefair.benchmarks.study import Study
    from scarcefair.benchmarks.worker import load_method
    from scarcefair.cli.printing import print_pairs
    from scarcefair.datasets.load import dataset_summary
    from scarcefair.methods.bases import BASES, base_defaults
    from scarcefair.methods.stream.backbones import BACKBONES, backbone_defaults

    def lines(registry: Registry, summary: Callable[[Plugin], str]) -> dict[str, str]:
        # Other people's code runs only when it is asked for by name.
        return {
            p.name: summary(p)
            if p.origin == "built-in"
            else f"{p.origin}: {p.path or p.entry_point}"
            for p in registry.plugins()
        }

    print_pairs("Studies", lines(STUDIES, lambda plugin: Study.named(plugin.name).title))
    print_pairs("Datasets", lines(DATASETS, lambda plugin: dataset_summary(plugin.name)))
    print_pairs("Methods", lines(METHODS, lambda plugin: load_method(plugin).traits.summary))
    print_pairs("Bases", {name: str(Spec(name, base_defaults(name))) for name in BASES})
    print_pairs("Backbones", {name: str(Spec(name, backbone_defaults(name))) for name in BACKBONES})


def fetch(
    dataset: Annotated[str, Argument(help="With any options, as 'adult(group=race)'.")],
    data_dir: options.DataDir = None,
    source: options.Source = None,
) -> None:
    """Get a dataset into the cache, and show its card."""
    from scarcefair.cli.printing import print_pairs
    from scarcefair.datasets.load import load_dataset
    from scarcefair.datasets.sources import Sources

    print_pairs(dataset, load_dataset(dataset, Sources(data_dir, source)).card)


def new(
    noun: Literal["method", "dataset", "study"],
    name: str,
    kind: Annotated[
        Literal["postprocessor", "classifier", "stream_learner", "table", "loader"] | None,
        Option(help="A method is a postprocessor by default, and a dataset a table."),
    ] = None,
) -> None:
    """Start a method, dataset or study of your own."""
    from scarcefair.benchmarks.starter import write_starter

    print(f"Wrote {write_starter(noun, name, kind)}. Edit it, then: scarcefair check {name}")


def check(
    name: Annotated[str, Argument(help="A method, dataset or study.")],
    data_dir: options.DataDir = None,
    source: options.Source = None,
    time_limit: options.TimeLimit = DEFAULT_TIME_LIMIT,
) -> None:
    """Test a method, load a dataset, or plan a study."""
    bare = Spec.parse(name).name
    known = [*METHODS.names(), *DATASETS.names(), *STUDIES.names()]
    if bare not in known:
        raise unknown_name("method, dataset or study", bare, known)
    # A study is often named after its dataset or its method, and then each is checked.
    if bare in DATASETS.names():
        fetch(name, data_dir, source)
    if bare in METHODS.names():
        _check_method(name, time_limit)
    if bare in STUDIES.names():
        from scarcefair.cli.sweeps import run

        run(bare, data_dir=data_dir, source=source, dry_run=True)


def _check_method(name: str, time_limit: float) -> None:
    from scarcefair.benchmarks.conformance import examine
    from scarcefair.benchmarks.pool import Pool
    from scarcefair.cli.printing import console

    faults = 0
    with Pool(1, time_limit) as pool:
        for requirement, fault in examine(Spec.parse(name), pool):
            if fault:
                console.print(f"FAIL  {requirement}\n      {fault}", style="red")
                faults += 1
            else:
                console.print(f"ok    {requirement}")
    if faults:
        raise typer.Exit(1)
    console.print(f"{name} keeps the contract. Next: scarcefair reproduce --add {name}")
