"""Naming a results folder, and replacing one without losing what it held."""

import zlib
from collections.abc import Container
from pathlib import Path

from scarcefair.errors import InputError
from scarcefair.files import write_atomically
from scarcefair.results.storage.store import STORE, Store
from scarcefair.results.storage.view import RECORDS_FILE, DamagedError, View, read_view

MAX_NAME = 80


def check_name(name: str) -> None:
    if len(name.encode(errors="replace")) > 2 * MAX_NAME or len(name) > MAX_NAME:
        raise InputError(f"The name {name[:20]!r}... is too long: the limit is {MAX_NAME} letters.")
    if not name or name[0] in "._" or {"/", "\\"} & set(name) or not name.isprintable():
        raise InputError(f"The name {name!r} must be a plain folder name, not starting . or _")


def plots_folder(folder: Path) -> Path:
    """Return where a view's figures go: `plots/NAME` for `results/NAME`, otherwise inside it."""
    inside, whole = folder / "plots", folder.resolve()
    if whole.parent.name != "results":
        return inside
    results = (folder if folder.parent.name == "results" else whole).parent
    beside = results.parent / "plots" / whole.name
    # A link may have come with the results, and could lead anywhere.
    return inside if beside.is_symlink() or beside.parent.is_symlink() else beside


def existing_view(folder: Path) -> View | None:
    """Return the view that is in the folder, if there is one and it is not damaged."""
    try:
        return read_view(folder) if (folder / RECORDS_FILE).exists() else None
    except DamagedError:
        return None


def refuse_to_lose(folder: Path, kept: Container[str]) -> None:
    """Raise if writing to `results/NAME` would lose the only copy of a finished run.

    A record is safe if it is in the store, was reused from another folder, or has a key in `kept`.
    A damaged file does not stand in the way. It is copied aside, since part may still be of use.
    """
    if (view := existing_view(folder)) is None:
        if (path := folder / RECORDS_FILE).exists():
            content = path.read_bytes()
            write_atomically(folder / f"damaged-{zlib.crc32(content):08x}.jsonl.gz", content)
        return
    store = Store(folder.parent / STORE)
    only_here = sum(
        not (key in kept or record.reused or record.outcome.status == "failed" or key in store)
        for key, record in view.records.items()
    )
    if only_here:
        raise InputError(
            f"{folder} holds {only_here:,} records that are not in the store, and writing there "
            "would lose them. Choose another --name, or move that folder away."
        )
