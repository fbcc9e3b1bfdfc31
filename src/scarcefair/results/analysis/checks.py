"""Catching a name that matches nothing, in a study's layout or in a look."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches

from scarcefair.errors import InputError, unknown_name
from scarcefair.results.analysis.metrics import BUILT_IN, fp_cost_of
from scarcefair.results.storage.layout import DERIVED_COLUMNS
from scarcefair.results.storage.record import Record
from scarcefair.results.storage.view import StudyView

_NEAR_MISS = 0.8


def check_columns(study: str, columns: Iterable[str], conditions: Iterable[str]) -> None:
    """Refuse an unknown column. A setting may be that of a method which was not run."""
    known = sorted({*DERIVED_COLUMNS, *conditions})
    for column in sorted(set(columns).difference(known)):
        if not column.startswith(("dataset.", "method.", "base.")):
            raise unknown_name(f"column in the study {study}:", column, known)


def check_settings(study: str, columns: Iterable[str], known: Collection[str]) -> None:
    """Refuse a near miss of a known setting, as a filter on it would keep every run."""
    for column in sorted(set(columns).difference(known)):
        part, _, setting = column.partition(".")
        others = [name.partition(".")[2] for name in known if name.startswith(f"{part}.")]
        if get_close_matches(setting, others, cutoff=_NEAR_MISS):
            raise unknown_name(f"setting in the study {study}:", column, known)


def check_metrics(
    study: str, metrics: Collection[str], stored: Collection[str], drop_ins: Collection[str]
) -> None:
    """Refuse, before any run, a metric that the study cannot give.

    `stored` are the metric plugins, and `drop_ins` the source of each method that is not built in.
    Such a method may record a detail under any name. With one in the study, an unknown metric is
    refused only if it is close to a known one and is quoted in no such source.
    """
    known = [*BUILT_IN, "cost(fp_cost=1)", *stored]
    for metric in _unknown(metrics, known):
        is_close = get_close_matches(metric.casefold(), known, cutoff=_NEAR_MISS)
        is_spelt = any(f"{q}{metric}{q}" in source for source in drop_ins for q in "'\"")
        if not drop_ins or (is_close and not is_spelt):
            raise unknown_name(f"metric in the study {study}:", metric, known)


def unrecorded_metrics(
    studies: Iterable[StudyView], records: Mapping[str, Record], stored: Collection[str]
) -> Iterator[str]:
    """Yield a message for each metric that is still unknown when all of a study's runs are made."""
    for study in studies:
        named, known = study.named_metrics(), [*BUILT_IN, *stored]
        if _unknown(named, known) and all(key in records for key in study.keys):
            outcomes = (records[key].outcome for key in study.keys)
            recorded = {name for o in outcomes for name in (*o.details, *o.curves, *o.metrics)}
            known += sorted(recorded)
            for metric in _unknown(named, [*known, *(f"{name}_detail" for name in recorded)]):
                yield str(unknown_name(f"metric in the study {study.name}:", metric, known))


def check_labels(what: str, keys: Iterable[str], known: Collection[str]) -> None:
    """Refuse a key that is no known wording, nor a known name followed by settings."""
    for key in keys:
        if key not in known and key.partition("(")[0] not in known:
            if (value := key.partition("=")[2].strip()) in known:  # as in "method = hardt"
                raise InputError(f"Unknown {what} {key!r}. Did you mean {value!r}?")
            raise unknown_name(what, key, sorted(known))


def _unknown(metrics: Collection[str], known: Collection[str]) -> list[str]:
    named = set(metrics).difference(known)
    return sorted(m for m in named if fp_cost_of(m) is None and not m.startswith("chosen."))
