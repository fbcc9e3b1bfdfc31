"""What the commands print."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from rich import progress
from rich.console import Console, ConsoleOptions, ConsoleRenderable, RenderHook, RenderResult
from rich.table import Table

from scarcefair.printable import printable
from scarcefair.results.storage.view import View

if TYPE_CHECKING:
    from scarcefair.benchmarks.sweep import Sweep


@dataclass
class _Printable:
    """What is to be printed, with any control character in its text made harmless."""

    content: ConsoleRenderable

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for segment in console.render(self.content, options):
            yield segment if segment.control else segment._replace(text=printable(segment.text))


class _MakePrintable(RenderHook):
    def process_renderables(self, renderables: list[ConsoleRenderable]) -> list[ConsoleRenderable]:
        return [_Printable(each) for each in renderables]


# Users' names and values are printed as they are, never read as markup or as terminal commands.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
console.push_render_hook(_MakePrintable())

_SECONDS_BETWEEN_LINES = 10


def track(steps: Iterable[object], total: int) -> None:
    """Go through the steps with a progress bar, or with plain lines if the output is a log."""
    if console.is_terminal and total:
        columns = (
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
        )
        with progress.Progress(*columns, console=console, speed_estimate_period=600) as bar:
            for _ in bar.track(steps, total):
                pass
        return
    started = printed = time.monotonic()
    for done, _ in enumerate(steps, 1):
        now = time.monotonic()
        if done == total:
            console.print(f"{done:,}/{total:,} runs in {timedelta(seconds=round(now - started))}")
        elif now - printed > _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            console.print(f"{done:,}/{total:,} runs, about {left} left")
            printed = now


def print_pairs(title: str, pairs: Mapping[str, str]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, text in pairs.items():
        table.add_row(f"  {name}", text)
    console.print(title, style="bold underline")
    console.print(table, "", soft_wrap=False)


def print_plan(sweep: "Sweep", preset: str) -> None:
    reused = f"{sweep.n_reused:,} reused, " if sweep.n_reused else ""
    total = sweep.n_cached + sweep.n_reused + sweep.n_left
    console.print(
        f"{total:,} runs in the {preset} preset: "
        f"{sweep.n_cached:,} cached, {reused}{sweep.n_left:,} left."
    )
    for line in sweep.reuse.account():
        console.print(line)


def print_view(view: View, results: Path, plots: Path) -> None:
    from scarcefair.results.rendering.summary import headlines

    for item in headlines(view):
        console.print(item, soft_wrap=False)
    print_folders(results, plots)


def print_folders(results: Path, plots: Path) -> None:
    console.print(f"Report:  {results / 'report.html'}")
    console.print(f"Tables:  {results / 'tables'}")
    console.print(f"Figures: {plots}")
