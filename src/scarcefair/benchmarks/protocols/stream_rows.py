"""Turning a labeled dataset into a stream of flags, and handing its rows to a learner."""

from scarcefair.arrays import Floats, Ints
from scarcefair.benchmarks.protocols.experiment import checked_decisions
from scarcefair.benchmarks.splits import split_rows
from scarcefair.datasets.dataset import Dataset
from scarcefair.errors import UnusableDataError
from scarcefair.methods.contract import LabeledRows, Learner, Round, Rows
from scarcefair.methods.encoding import TableEncoder

TEST_SHARE = 0.2


def stream_and_test(dataset: Dataset, seed: int) -> tuple[LabeledRows, LabeledRows]:
    """Return the stream's rows, shuffled, and the test rows. Rows without a label are left out."""
    split = split_rows(dataset, seed, TEST_SHARE)
    parts = split.train, split.test
    if dataset.is_text:
        matrices = [dataset.features[rows] for rows in parts]
    else:
        tables = [dataset.features.iloc[rows] for rows in parts]
        encoder = TableEncoder().fit(tables[0])
        matrices = [encoder.transform(table) for table in tables]
    stream, test = (
        LabeledRows(X, dataset.group[rows], dataset.label[rows])
        for X, rows in zip(matrices, parts, strict=True)
    )
    return stream, test


def flagged_stream(
    rows: LabeledRows, draws: Floats, chance: Floats | float, *, oracle: bool
) -> Round:
    """Flag each positive whose uniform draw is below its chance. Only an oracle gets the labels.

    With the draws held fixed, the flags of a lower chance are a subset of those of a higher one.
    """
    flagged = (rows.label == 1) & (draws < chance)
    if not flagged.any():
        raise UnusableDataError("No row of the stream is flagged. Hide fewer of the positives.")
    return Round(rows.X, rows.group, flagged, rows.label if oracle else None)


def copy_of(stream: Round, index: Ints) -> Round:
    """Copy some rows, so that whatever a learner does to them reaches no other run."""
    label = None if stream.label is None else stream.label[index]
    return Round(stream.X[index], stream.group[index], stream.flagged[index], label)


def decisions_of(learner: Learner, rows: Rows, *, blind: bool) -> Floats:
    """Ask for predictions on a copy of the rows, without the group if the learner is blind."""
    answer = learner.predict(rows.X.copy(), None if blind else rows.group.copy())
    return checked_decisions(answer, len(rows.group))


def prior_of(label: Ints, scale: float = 1.0) -> float:
    """Return the share of positives among the labels, times the scale."""
    prior = scale * int(label.sum()) / max(len(label), 1)
    if not 0 < prior < 1:
        raise UnusableDataError(f"A prior must lie in (0, 1), but these rows give {prior:g}.")
    return prior
