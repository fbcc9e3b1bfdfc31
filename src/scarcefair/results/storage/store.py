"""The records of every run under one folder: a file each, named by its key."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from scarcefair.files import write_atomically
from scarcefair.results.storage.record import Record

STORE = "_store"


@dataclass(frozen=True)
class Store:
    """Equal keys mean equal outcomes, so writers need no lock and stores merge by copying."""

    folder: Path

    def finished(self, key: str) -> Record | None:
        """Return the record, unless the run is still to do: absent, damaged or failed."""
        try:
            record = Record.model_validate_json(self._path(key).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        return record if record.key == key and record.outcome.status != "failed" else None

    def __contains__(self, key: str) -> bool:
        return key.isalnum() and len(key) < 100 and self.finished(key) is not None

    def add(self, record: Record) -> None:
        write_atomically(self._path(record.key), record.model_dump_json())

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.json"
