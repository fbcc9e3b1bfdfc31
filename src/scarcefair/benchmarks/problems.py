"""What went wrong in a sweep, for its summary and its exit status."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from scarcefair.errors import DatasetUnavailableError, ScarcefairError
from scarcefair.results.storage.record import Record
from scarcefair.results.storage.view import Missing


@dataclass(frozen=True)
class Problem:
    message: str
    exit_status: int
    """0 where nobody is at fault: an unusable split, or an optional plugin that is absent."""


def find_problems(records: Iterable[Record], missing: Iterable[Missing]) -> list[Problem]:
    failures: dict[str, Counter[str]] = defaultdict(Counter)
    unusable: Counter[str] = Counter()
    for record in records:
        if record.outcome.status == "failed":
            failures[record.method.label][record.outcome.reason] += 1
        elif record.outcome.status == "unusable":
            unusable[record.outcome.reason] += 1
    problems = [
        Problem(f"{method} failed in {_runs(reasons)}", ScarcefairError.exit_status)
        for method, reasons in failures.items()
    ]
    for item in missing:
        error = DatasetUnavailableError if item.noun == "dataset" else ScarcefairError
        optional = "optional " if item.optional else ""
        message = f"The {optional}{item.noun} {item.name} was left out. {item.reason}"
        problems.append(Problem(message, 0 if item.optional else error.exit_status))
    if unusable:
        problems.append(Problem(f"The split could not be used in {_runs(unusable)}", 0))
    return problems


def _runs(reasons: Counter[str]) -> str:
    total, (commonest, _) = reasons.total(), reasons.most_common(1)[0]
    lead = ". " if len(reasons) == 1 else ", for reasons listed in runs.csv. Most often: "
    return f"{total:,} run{'s' * (total != 1)}{lead}{commonest}"
