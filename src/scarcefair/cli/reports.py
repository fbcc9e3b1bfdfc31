"""`scarcefair report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from scarcefair.cli.options import names, names_option
from scarcefair.errors import InputError


def report(
    folder: Annotated[Path, Argument(help="A results folder, such as results/quick.")],
    against: Annotated[
        Path | None, Option(help="Instead, list the cells that differ from this other folder.")
    ] = None,
    studies: Annotated[list[str] | None, names_option("Show only these studies.")] = None,
    datasets: Annotated[list[str] | None, names_option("Show only these datasets.")] = None,
    methods: Annotated[list[str] | None, names_option("Show only these methods.")] = None,
    style: Annotated[str | None, Option(help="A matplotlib style, by name or file.")] = None,
) -> None:
    """Redraw the tables, figures and report from the records."""
    from scarcefair.cli.printing import console, print_folders
    from scarcefair.results.storage.view import plots_folder, read_view

    view = read_view(folder)
    if against is not None:
        if studies or datasets or methods or style:
            raise InputError("--against compares whole folders, and takes no selection or style.")
        from scarcefair.results.analysis.compare import compare

        cells = compare(view, read_view(against))
        if len(cells):
            console.print(cells.to_string(index=False, float_format="{:.4g}".format))
        console.print(
            f"{len(cells):,} of {cells.attrs['compared']:,} cells differ by more than their "
            f"intervals (a: {folder}, b: {against}). {cells.attrs['skipped']:,} more have no "
            "interval on one side."
        )
        return
    from scarcefair.plots.report import write_report

    plots = plots_folder(folder)
    write_report(
        view,
        folder,
        plots,
        studies=names(studies),
        datasets=names(datasets),
        methods=names(methods),
        style=style,
    )
    print_folders(folder, plots)
