"""Interleaved timing, with a limit for contenders that would take too long."""

import signal
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

MOST_RUNS = 101
SLOW_SECONDS = 4.0
"""A first run this long needs no second: late imports and cold caches are small beside it."""


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    answer: Any = None
    finished: bool = True
    """False if it was stopped at the time limit. `seconds` is then a lower bound."""


class _OutOfTime(BaseException):
    """Not an Exception, so that no peer swallows it."""


def race(
    contenders: Mapping[str, Callable[[], Any]],
    *,
    budget: float = 0.5,
    limit: float = 30.0,
    clock: Callable[[], float] = time.process_time,
) -> list[Timing]:
    """Run the contenders in turn, and return their median times, in the order given.

    Each runs until it has had `budget` seconds. Its first run is a warm-up, unless it is the only
    one. The clock is this process's CPU time: pass `time.perf_counter` to time other processes.
    """
    runs: dict[str, list[Timing]] = {name: [] for name in contenders}
    waiting = list(contenders)
    while waiting:
        for name in list(waiting):
            run = _once(name, contenders[name], limit, clock)
            # Only the first answer is kept, since a hundred may not fit in memory.
            runs[name].append(Timing(name, run.seconds) if runs[name] else run)
            spent = sum(earlier.seconds for earlier in runs[name])
            enough = spent >= (budget if len(runs[name]) > 1 else max(budget, SLOW_SECONDS))
            if enough or not run.finished or len(runs[name]) == MOST_RUNS:
                waiting.remove(name)
    return [
        Timing(name, statistics.median(run.seconds for run in later), first.answer)
        if later
        else first
        for name, (first, *later) in runs.items()
    ]


def _once(name: str, work: Callable[[], Any], limit: float, clock: Callable[[], float]) -> Timing:
    def stop(*_: object) -> NoReturn:
        raise _OutOfTime

    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, limit)
    start = clock()
    try:
        answer = work()
        return Timing(name, clock() - start, answer)
    except _OutOfTime:
        return Timing(name, clock() - start, finished=False)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
