"""What made a set of results."""

import os
import platform
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from scarcefair.results.storage.record import Record


def provenance(command: str, records: Collection[Record]) -> dict[str, str]:
    hashes = {record.dataset.label: record.data_hash for record in records}
    own = [record for record in records if not record.reused]
    system = f"{platform.system()} {platform.machine()}"
    lines = {
        "Command": command,
        "Date": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "Versions": ", ".join([*_versions(own), f"Python {platform.python_version()}"]),
        "Data hashes": ",\n".join(f"{name}: {digest}" for name, digest in hashes.items()),
        "Hardware": f"{processor()}, {os.cpu_count()} cores, {system}",
    }
    for folder in dict.fromkeys(record.reused for record in records if record.reused):
        taken = [record for record in records if record.reused == folder]
        methods = ", ".join(dict.fromkeys(record.method.name for record in taken))
        made_with = ", ".join(_versions(taken))
        lines[f"Reused from {folder}"] = f"{len(taken):,} runs of {methods}, made with {made_with}"
    return lines


def _versions(records: Collection[Record]) -> list[str]:
    pairs = dict.fromkeys(pair for record in records for pair in record.versions.items())
    return [f"{name} {version}" for name, version in pairs]


def processor() -> str:
    cpu = platform.processor() or platform.machine()
    if (listing := Path("/proc/cpuinfo")).exists():
        names = (line for line in listing.read_text().splitlines() if line.startswith("model name"))
        cpu = next(names, f":{cpu}").partition(":")[2].strip()
    return cpu
