"""What a study shows when its file does not say."""

from scarcefair.results.analysis.arms import StudyRuns
from scarcefair.results.analysis.cells import is_number
from scarcefair.results.storage.layout import Figure, Table


def tables_of(runs: StudyRuns) -> list[Table]:
    results = Table(
        name="results", title=runs.study.title, metrics=_metrics(runs), ranking=True, headline=True
    )
    return runs.study.tables or [results]


def figures_of(runs: StudyRuns) -> list[Figure]:
    """Return the study's figures, or else its longest sweep, or else a dot for each method."""
    values: dict[str, set[object]] = {}
    for arm in runs.arms:
        for name, value in next(iter(arm.records.values())).conditions.items():
            values.setdefault(name, set()).update([value] if is_number(value) else [])
    swept = sorted((name for name in values if len(values[name]) > 1), key=lambda n: len(values[n]))
    figure = Figure(name="results", title=runs.study.title, kind="dots", metrics=_metrics(runs))
    if swept:
        x = {"labeled": "n_labeled", "unlabeled": "n_unlabeled"}.get(swept[-1], swept[-1])
        figure = figure.model_copy(update={"kind": "sweep", "x": x, "log_x": x != swept[-1]})
    return runs.study.figures or [figure]


def _metrics(runs: StudyRuns) -> list[str]:
    protocols = {record.protocol for arm in runs.arms for record in arm.records.values()}
    return ["f1", "eod"] if protocols & {"stream", "regret"} else ["accuracy", "deo"]
