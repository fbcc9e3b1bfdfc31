"""The two ways in which bytes arrive, each with a bounded wait. Failures are `OSError`s."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar
from urllib.parse import urlsplit

T = TypeVar("T")

FIRST_BYTES_SECONDS = 5.0
STALL_SECONDS = 15.0
SLOWEST_BYTES_PER_SECOND = 10_000
MAX_BYTES = 4 * 2**30
PIP_SECONDS = 600
RETRY_HOST_SECONDS = 300

_silent_until: dict[str, float] = {}
"""Hosts that did not answer, so that the next file does not wait for them too."""


def in_background(call: Callable[[], T]) -> Future[T]:
    """Start `call` on a thread that can be abandoned: unlike a pool's, it does not delay exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def download(url: str, target: Path) -> None:
    import pooch
    import requests

    host = urlsplit(url).netloc.rpartition("@")[2]
    if time.monotonic() < _silent_until.get(host, 0):
        raise OSError(f"{host} did not answer a moment ago")
    downloader = pooch.HTTPDownloader(timeout=STALL_SECONDS, chunk_size=2**14)
    try:
        with target.open("wb") as file:  # closing it stops an abandoned transfer at its next write
            _watch(in_background(lambda: downloader(url, file, None)), file.tell)
    except requests.HTTPError as error:
        raise OSError(f"{host} answered {error.response.status_code}") from error
    except (TimeoutError, requests.ConnectionError, requests.Timeout) as error:
        _silent_until[host] = time.monotonic() + RETRY_HOST_SECONDS
        raise OSError(f"{host} is unreachable or too slow") from error


def _watch(transfer: Future[None], n_received: Callable[[], int]) -> None:
    """Wait for as long as bytes keep buying time. A socket's timeout lets a trickle run forever."""
    deadline, seen = time.monotonic() + FIRST_BYTES_SECONDS, 0
    while wait([transfer], timeout=0.05).not_done:
        now, received = time.monotonic(), n_received()
        deadline = min(deadline + (received - seen) / SLOWEST_BYTES_PER_SECOND, now + STALL_SECONDS)
        seen = received
        if now > deadline:
            raise TimeoutError
        if received > MAX_BYTES:
            raise OSError(f"the server sent more than {MAX_BYTES:,} bytes")
    transfer.result()


def download_wheel(requirement: str, sha256: str, target: Path) -> None:
    """Fetch a wheel with pip, so that the user's own index settings apply. Nothing is installed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        requirements = Path(folder, "requirements.txt")
        requirements.write_text(f"{requirement} --hash=sha256:{sha256}\n", encoding="utf-8")
        command = [
            *(sys.executable, "-P", "-m", "pip", "download", "--quiet", "--no-input", "--no-deps"),
            *("--only-binary=:all:", "--ignore-requires-python", "--require-hashes", "--retries=1"),
            *("--disable-pip-version-check", "--requirement", str(requirements), "--dest", folder),
        ]
        try:
            pip = subprocess.run(command, capture_output=True, text=True, timeout=PIP_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise OSError(f"pip did not finish in {PIP_SECONDS} seconds") from error
        if pip.returncode:
            last_line = pip.stderr.strip().rpartition("\n")[2].strip()
            raise OSError(f"pip could not download {requirement}: {last_line}")
        next(Path(folder).glob("*.whl")).replace(target)
