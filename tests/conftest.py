import os
import shlex
import subprocess
import sys
import textwrap

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=50, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# The suite runs on several workers, which would only fight over the cores with more threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def offline_with_an_empty_cache(monkeypatch, tmp_path_factory):
    """No test reaches a publisher or touches the user's data."""
    monkeypatch.setenv("SCARCEFAIR_SOURCE", "local")
    monkeypatch.setenv("SCARCEFAIR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("SCARCEFAIR_DATA_DIR", raising=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def write(folder):
    def write(name, text):
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    return write


@pytest.fixture
def cli(folder):
    """Run the command in a real process, and check its exit status."""

    def cli(line, status=0):
        command = [sys.executable, "-P", "-m", "scarcefair", *shlex.split(line)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return cli


@pytest.fixture
def tiny_study(write):
    """A study named `tiny`: 2 methods x 2 budgets x 3 seeds, on made-up rows."""
    return write(
        "benchmarks/tiny.toml",
        """
        title = "Tiny"
        datasets = ["synthetic(size=800)"]
        bases = ["logistic"]
        methods = ["unconstrained", "chzhen"]
        seeds = 3
        conditions.labeled = [100, 200]
        """,
    )
