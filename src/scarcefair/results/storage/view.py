"""A results folder: exactly the records that one command planned, and how to present them."""

import gzip
import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scarcefair.errors import InputError
from scarcefair.files import write_atomically
from scarcefair.results.storage.layout import Claim, Figure, Table
from scarcefair.results.storage.migration import upgraded
from scarcefair.results.storage.record import FORMAT, Plain, Record

RECORDS_FILE = "records.jsonl.gz"


class StudyView(Plain):
    name: str
    title: str
    description: str = ""
    tables: list[Table] = []
    figures: list[Figure] = []
    claims: list[Claim] = []
    keys: list[str]
    """Its records, in the order of the study file. A record can serve several studies."""


class Missing(Plain):
    """Something that was asked for and could not be loaded."""

    noun: Literal["dataset", "method"]
    name: str
    reason: str
    studies: list[str]
    optional: bool = False
    """The study only wanted it if it was there."""


class Header(Plain):
    format: int = FORMAT
    name: str
    preset: str
    studies: list[StudyView]
    cards: dict[str, dict[str, str]]
    """Each dataset's card, by label."""
    summaries: dict[str, str] = {}
    """Each method's one-line description, by name."""
    higher_is_better: dict[str, bool] = {}
    """For each metric in the records' `outcome.metrics`."""
    missing: list[Missing] = []
    provenance: dict[str, str] = {}
    """The command, date, versions, data hashes and hardware, as text under headings."""


@dataclass(frozen=True)
class View:
    header: Header
    records: dict[str, Record]
    """By key."""


def write_view(view: View, folder: Path) -> None:
    """Write the header and the records as one file, so that they can never disagree."""
    lines = [item.model_dump_json() for item in (view.header, *view.records.values())]
    text = "\n".join(lines) + "\n"
    write_atomically(folder / RECORDS_FILE, gzip.compress(text.encode(), 6, mtime=0))


def read_view(folder: Path) -> View:
    """Open a results folder. It is only ever parsed as JSON, so it is safe whoever made it."""
    path = folder / RECORDS_FILE
    if not path.is_file():
        raise InputError(
            f"{folder} is not a results folder. Give the folder that holds {RECORDS_FILE}, "
            "such as results/quick."
        )
    try:
        with gzip.open(path) as lines:
            first = lines.readline()
            found = json.loads(first)["format"]
            if found <= FORMAT:
                header = Header.model_validate_json(first).model_copy(update={"format": FORMAT})
                records = {r.key: r for r in map(upgraded, map(Record.model_validate_json, lines))}
    except (EOFError, gzip.BadGzipFile, zlib.error, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if found > FORMAT:
        raise InputError(
            f"{path} is in format {found}, and this release reads up to {FORMAT}. "
            "Upgrade scarcefair to open it."
        )
    if absent := {key for study in header.studies for key in study.keys} - records.keys():
        raise InputError(f"{path} is damaged: {len(absent)} of its records are missing.")
    return View(header, records)


def plots_folder(folder: Path) -> Path:
    """Return where a view's figures go: `plots/NAME` for `results/NAME`, otherwise inside it."""
    whole = folder.resolve()
    if whole.parent.name != "results":
        return folder / "plots"
    return (
        (folder if folder.parent.name == "results" else whole).parent.parent / "plots" / whole.name
    )
