"""Oversized input is refused in one line, under a cap on memory and on processor time."""

import gzip
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from scarcefair.results.storage.view import RECORDS_FILE, View, read_view, write_view

STORED = Path(__file__).parent / "results/format-1"
CAPPED = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
runpy.run_module("scarcefair", run_name="__main__")
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")


def refusal(*arguments):
    command = [sys.executable, "-P", "-c", CAPPED, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2, done.stderr[-2000:]
    assert len(done.stderr) < 1000
    return done.stderr


@pytest.mark.parametrize(
    ("piece", "megabytes", "message"),
    [
        (b" ", 3000, "unpacks to far more"),
        (b"[],", 3000, "unpacks to far more"),
        (None, 3000, "unpacks to far more"),  # a valid record, over and over
        (b"\n", 3000, "unpacks to far more"),
        (b"[", 1, "damaged"),
    ],
)
def test_a_results_file_that_unpacks_without_end(folder, piece, megabytes, message):
    header, record, *_ = gzip.decompress((STORED / RECORDS_FILE).read_bytes()).splitlines(True)
    piece = piece or record
    member = zlib.compress(piece * (990_000 // len(piece)), wbits=31)
    (folder / RECORDS_FILE).write_bytes(gzip.compress(header) + member * megabytes)
    assert message in refusal("report", ".")


def test_whatever_is_written_opens_again(tmp_path):
    view = read_view(STORED)
    header = view.header.model_copy(update={"provenance": {"Command": "a" * 5_000_000}})
    write_view(View(header, view.records), tmp_path)
    assert read_view(tmp_path).header == header


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seeds", "9" * 30], "the limit is"),
        (["--seeds", "400000"], "the limit is"),
        (["--first-seed", "9" * 12], "the limit is"),
        (["--jobs", "9" * 9], "jobs must be"),
        (["--shard", "1/" + "9" * 5000], "--shard takes"),
        (["--name", "n" * 300], "too long"),
        (["--methods", "hardt(criterion=" + "[" * 150 + "1" + "]" * 150 + ")"], "Cannot read"),
        (["--methods", "hardt(criterion=" + "-" * 4000 + "1)"], "Cannot read"),
        (["--methods", "hardt(criterion=" + "1+" * 50_000 + "1)"], "longer than"),
        (["--bases", f"forest(n_estimators={[1] * 200}, max_depth={[1] * 200})"], "combinations"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_option_past_its_limit(tiny_study, folder, arguments, message):
    assert message in refusal("run", "tiny", *arguments)
    assert not (folder / "results").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("conditions.test = " + "[" * 5000 + "]" * 5000, "nests"),
        ("conditions.test = " + "{a=" * 100 + "1" + "}" * 100, "nests"),
        ("conditions" + '."a b"' * 100_000 + " = 1", "nests"),
        ("#" * 2_000_000, "the limit for TOML"),
        (
            "\n".join(f"conditions.{c} = {[2] * 999}" for c in ("folds", "unlabeled")),
            "combinations",
        ),
    ],
    ids=lambda value: value[:25],
)
def test_a_study_file_past_its_limit(tiny_study, line, message):
    tiny_study.write_text(tiny_study.read_text() + line)
    assert message in refusal("run", "tiny")
