"""Peak memory, in a fresh process. It needs Linux."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any


def peak_bytes(function: Callable[..., Any], *arguments: Any) -> tuple[int, Any]:
    """Return how far a top-level function raises memory above its imports, and its answer."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(_watch, function, *arguments).result()


def _watch(function: Callable[..., Any], *arguments: Any) -> tuple[int, Any]:
    # getrusage would not do: a child starts with its parent's peak.
    before = _status("VmRSS")
    answer = function(*arguments)
    return _status("VmHWM") - before, answer


def _status(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition(f"{field}:")[2].split()[0])
