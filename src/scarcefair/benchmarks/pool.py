"""Running tasks in local processes, so that a run that hangs or dies costs no other."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Self, TypeVar

from joblib.externals.loky.backend import get_context
from pebble import ProcessExpired, ProcessPool

from scarcefair.benchmarks import worker
from scarcefair.benchmarks.task import Run, Task
from scarcefair.datasets.dataset import Dataset
from scarcefair.errors import ScarcefairError
from scarcefair.methods.contract import Traits
from scarcefair.registry import Plugin
from scarcefair.results.storage.record import Outcome, Record

T = TypeVar("T")

_IMPORT_SECONDS = 30  # a short time limit is meant for runs, not for slow imports


class _Worker:
    """A pool of one process. Its runs arrive in order, so they can share the base fit."""

    def __init__(self) -> None:
        # Unlike "spawn", "loky" does not run the user's script again in each process.
        self.process = ProcessPool(
            1, initializer=worker.start, initargs=[os.getpid()], context=get_context("loky")
        )
        self.datasets: set[str] = set()


class Pool:
    """Worker processes, each started on first use. `time_limit` is in seconds, for each run."""

    def __init__(self, size: int, time_limit: float) -> None:
        self._workers = [_Worker() for _ in range(size)]
        self._time_limit = time_limit

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: object, _traceback: object) -> None:
        self.close()
        if isinstance(error, BrokenProcessPool):
            raise ScarcefairError(
                "A worker died outside any run. If memory ran out, try fewer --jobs. "
                "Finished runs are kept: the same command does the rest."
            ) from error

    def close(self) -> None:
        for each in self._workers:
            each.process.stop()
        for each in self._workers:
            each.process.join()

    def describe(self, plugin: Plugin) -> Traits | str:
        """Return a method's traits or why it does not load. Only built-ins load in this process."""
        if plugin.origin == "built-in":
            return worker.describe(plugin)
        return self.call(worker.describe, plugin)

    def call(self, function: Callable[..., T], *arguments: object) -> T | str:
        """Return what the function returns in a worker, or else what became of the worker."""
        limit = max(self._time_limit, _IMPORT_SECONDS)
        future = self._workers[0].process.schedule(function, arguments, timeout=limit)
        try:
            answer: T = future.result()
        except (TimeoutError, ProcessExpired) as error:
            return _lost(self._workers[0], error, limit)
        return answer

    def run(self, tasks: Iterable[Task], datasets: Mapping[str, Dataset]) -> Iterator[Record]:
        """Yield each run's record as soon as it ends. `datasets` are by their hashes."""
        unclaimed = iter(tasks)
        waiting = {each: deque[Run]() for each in self._workers}
        running: dict[Future[Any], tuple[_Worker, Run]] = {}

        def advance(each: _Worker) -> None:
            if not waiting[each]:
                waiting[each].extend(next(unclaimed, ()))
            if waiting[each]:
                run = waiting[each].popleft()
                data_hash = run.setup.data_hash
                arguments = [run, None if data_hash in each.datasets else datasets[data_hash]]
                each.datasets.add(data_hash)
                future = each.process.schedule(worker.perform, arguments, timeout=self._time_limit)
                running[future] = each, run

        for each in self._workers:
            advance(each)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                each, run = running.pop(future)
                try:
                    record = future.result()
                except (TimeoutError, ProcessExpired) as error:
                    reason = _lost(each, error, self._time_limit)
                    record = run.recorded(Outcome(status="failed", reason=reason), 0)
                advance(each)
                yield record


def _lost(each: _Worker, error: Exception, limit: float) -> str:
    """Note that the process is being replaced by an empty one, and return why."""
    each.datasets.clear()
    if isinstance(error, ProcessExpired):
        return f"It killed its worker (exit code {error.exitcode})."
    return f"It passed the time limit of {limit:g} s (--time-limit)."
