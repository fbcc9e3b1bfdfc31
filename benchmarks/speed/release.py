"""Sweeps beside release 0.1.0, on its study files."""

import io
import shutil
import subprocess
import tarfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from harness import Check, Row, command, faster, race

COMMIT = "e23b0bd"
STUDIES = {
    "main-table": ("compas,adult", 2),
    "label-budget": ("compas,adult", 2),
    "pu-table": ("compas,adult,toxicity", 2),
    "pu-default": ("compas,adult,toxicity", 3),
    "regret": ("compas,adult,toxicity", 1),
}
"""The datasets and the number of seeds to which each is cut."""


def measure(quick: bool) -> Iterator[Row]:
    archive = subprocess.check_output(
        ["git", "archive", COMMIT, "src"], cwd=Path(__file__).parents[2]
    )
    with TemporaryDirectory() as name, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(name, filter="data")
        for study in list(STUDIES)[: 1 if quick else None]:
            yield side_by_side(Path(name), study, quick)


def side_by_side(folder: Path, study: str, quick: bool) -> Row:
    (folder / "benchmarks").mkdir(exist_ok=True)
    source = folder / f"src/scarcefair/benchmarks/builtin/{study}.toml"
    shutil.copy(source, folder / "benchmarks/timed.toml")
    datasets, seeds = STUDIES[study]
    line = ["run", "timed", f"--datasets={datasets}", f"--seeds={seeds}", "--jobs=1"]
    line += [] if quick else ["--preset=paper"]

    def sweep(environment: dict[str, str]) -> pd.DataFrame:
        shutil.rmtree(folder / "results", ignore_errors=True)
        command(folder, *line, **environment)
        return pd.read_csv(folder / "results/timed/runs.csv")

    versions = {"scarcefair": {}, "0.1.0": {"PYTHONPATH": str(folder / "src")}}
    for environment in versions.values():
        shutil.rmtree(folder / "results", ignore_errors=True)
        command(folder, *line, "--dry-run", **environment)  # fetches the data
    jobs = {name: partial(sweep, environment) for name, environment in versions.items()}
    ours, theirs = race(jobs, limit=900, clock=time.perf_counter)
    now, then = (timing.answer[["accuracy", "deo"]].mean() for timing in (ours, theirs))
    check = Check(
        len(ours.answer) == len(theirs.answer)
        and now.accuracy > then.accuracy - 0.01
        and now.deo < then.deo + 0.02,
        f"accuracy {now.accuracy:.3f} and DEO {now.deo:.3f}, "
        f"against {then.accuracy:.3f} and {then.deo:.3f}",
    )
    return faster(
        f"`{study}`: {len(ours.answer):,} runs, with start-up and report", ours, [theirs], check
    )
