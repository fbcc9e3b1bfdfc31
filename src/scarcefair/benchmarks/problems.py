"""What went wrong in a sweep, for its summary and its exit status."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from scarcefair.errors import DatasetUnavailableError, ScarcefairError
from scarcefair.results.rendering.wording import counted
from scarcefair.results.storage.record import Record
from scarcefair.results.storage.view import Missing

_WARNINGS_SHOWN = 3


@dataclass(frozen=True)
class Problem:
    message: str
    exit_status: int
    """0 for a warning, an unusable split, or an optional plugin that is absent."""
    traceback: str = ""


def find_problems(records: Iterable[Record], missing: Iterable[Missing]) -> list[Problem]:
    failures: dict[str, Counter[str]] = defaultdict(Counter)
    unusable: Counter[str] = Counter()
    tracebacks: dict[str, str] = {}
    warned: Counter[str] = Counter()
    for record in records:
        warned.update(() if record.reused else record.warnings.keys())
        if record.outcome.status == "failed":
            failures[record.method.label][record.outcome.reason] += 1
            tracebacks[record.outcome.reason] = record.outcome.traceback
        elif record.outcome.status == "unusable":
            unusable[record.outcome.reason] += 1
    problems = [
        Problem(
            f"{method} failed in {_runs(reasons)}",
            ScarcefairError.exit_status,
            tracebacks[reasons.most_common(1)[0][0]],
        )
        for method, reasons in failures.items()
    ]
    for item in missing:
        error = DatasetUnavailableError if item.noun == "dataset" else ScarcefairError
        optional = "optional " if item.optional else ""
        message = f"The {optional}{item.noun} {item.name} was left out. {item.reason}"
        problems.append(Problem(message, 0 if item.optional else error.exit_status))
    if unusable:
        problems.append(Problem(f"The split could not be used in {_runs(unusable)}", 0))
    for text, count in warned.most_common(_WARNINGS_SHOWN):
        problems.append(Problem(f"A warning in {counted(count, 'run')}. {text}", 0))
    if (more := len(warned) - _WARNINGS_SHOWN) > 0:
        problems.append(Problem(f"The records hold {more:,} more kinds of warning.", 0))
    return problems


def _runs(reasons: Counter[str]) -> str:
    total, (commonest, _) = reasons.total(), reasons.most_common(1)[0]
    lead = ". " if len(reasons) == 1 else ", for reasons listed in runs.csv. Most often: "
    return f"{counted(total, 'run')}{lead}{commonest}"
