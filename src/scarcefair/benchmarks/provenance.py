"""What made a set of results."""

import os
import platform
from datetime import UTC, datetime
from pathlib import Path

from scarcefair.benchmarks.plan import Plan


def provenance(command: str, plan: Plan) -> dict[str, str]:
    versions = {n: v for run in plan.runs.values() for n, v in run.setup.versions.items()}
    versions["Python"] = platform.python_version()
    system = f"{platform.system()} {platform.machine()}"
    return {
        "Command": command,
        "Date": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "Data hashes": ",\n".join(f"{name}: {data.digest}" for name, data in plan.datasets.items()),
        "Hardware": f"{processor()}, {os.cpu_count()} cores, {system}",
    }


def processor() -> str:
    cpu = platform.processor() or platform.machine()
    if (listing := Path("/proc/cpuinfo")).exists():
        names = (line for line in listing.read_text().splitlines() if line.startswith("model name"))
        cpu = next(names, f":{cpu}").partition(":")[2].strip()
    return cpu
