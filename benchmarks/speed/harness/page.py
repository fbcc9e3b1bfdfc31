"""The rows as Markdown, with the machine and the versions that made them."""

import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from harness.rows import Row
from scarcefair.benchmarks.provenance import processor

START, END = "<!-- speed:start -->", "<!-- speed:end -->"
COLUMNS = ("Work", "scarcefair", "Beside", "Ratio", "Answers")
PACKAGES = (
    "scarcefair",
    "numpy",
    "pandas",
    "scikit-learn",
    "fairlearn",
    "oxonfair",
    "error-parity",
    "river",
    "torch",
    "sentence-transformers",
)


def line(row: Row) -> str:
    answers = row.check.text if row.check.passed else f"**not good enough:** {row.check.text}"
    return _cells([row.work, row.ours, row.beside, row.ratio, answers])


def write(page: Path, areas: Mapping[str, Sequence[Row]]) -> None:
    """Replace what stands between the page's markers by a table under each area's title."""
    before, _, rest = page.read_text().partition(START)
    parts = [_machine(), *(f"## {title}\n\n{_table(rows)}" for title, rows in areas.items())]
    page.write_text(before + "\n\n".join([START, *parts, END]) + rest.partition(END)[2])


def _table(rows: Sequence[Row]) -> str:
    return "\n".join([_cells(COLUMNS), _cells("---" for _ in COLUMNS), *map(line, rows)])


def _cells(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _machine() -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"Measured on {processor()} with "
        f"{len(os.sched_getaffinity(0))} cores and {memory:.0f} GiB, Python "
        f"{platform.python_version()}, {', '.join(f'{p} {version(p)}' for p in PACKAGES)}."
    )
