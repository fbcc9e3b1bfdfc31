"""Turning a labeled dataset into a stream of flags, and handing its rows to a learner."""

import numpy as np
from scipy import sparse

from scarcefair.arrays import Floats, Ints, Matrix
from scarcefair.benchmarks.protocols.experiment import checked_decisions
from scarcefair.datasets.dataset import Dataset
from scarcefair.errors import UnusableDataError
from scarcefair.methods.contract import LabeledRows, Learner, Round, Rows
from scarcefair.methods.stream.encoder import StreamEncoder
from scarcefair.methods.stream.learner import PULearner
from scarcefair.methods.stream.matrices import SparseRows, stacked
from scarcefair.methods.stream.schedule import in_rounds
from scarcefair.methods.stream.thresholded import SharedThresholdLearner, ThresholdedLearner

TEST_SHARE = 0.2
_MOST_KEPT = 30_000_000
"""Entries in the rounds that are kept of one stream: a few hundred MB."""


class SharedRounds:
    """A stream's features, from which each round is cut once for all the learners of a task."""

    def __init__(self, X: Matrix) -> None:
        self._X = X
        self._rounds: dict[bytes, Matrix] = {}
        self._room = _MOST_KEPT

    def __getitem__(self, index: Ints) -> Matrix:
        key = index.tobytes()
        if (X := self._rounds.get(key)) is not None:
            return X
        X = self._X[index]
        if X.size <= self._room:
            self._room -= X.size
            X = self._rounds[key] = _KeptRound(X) if sparse.issparse(X) else X
        return X


class _KeptRound(SparseRows):
    """Keeps its steps too, since finding the columns of one costs as much as learning from it."""

    def __init__(self, X: Matrix) -> None:
        super().__init__(X.data, X.indices, X.indptr, X.shape[1])
        self._steps: dict[tuple[int, int], SparseRows] = {}

    def __getitem__(self, rows: slice) -> SparseRows:
        if (key := (rows.start, rows.stop)) not in self._steps:
            self._steps[key] = super().__getitem__(rows)
        return self._steps[key]


def is_built_in(learner: Learner) -> bool:
    """Say whether it is one of our online learners, and not a subclass that may differ."""
    return type(learner) in (PULearner, ThresholdedLearner, SharedThresholdLearner)


def encoded(dataset: Dataset, stream: Ints, test: Ints, rounds: int) -> list[LabeledRows]:
    """Encode the stream's rows and the test rows, as the estimator does in so many rounds."""

    def features(rows: Ints) -> Matrix:
        return dataset.features[rows] if dataset.is_text else dataset.features.iloc[rows]

    parts = in_rounds(np.arange(len(stream)), rounds)
    encoder = StreamEncoder(features(stream[parts[0]]))
    parsed = encoder.parse(features(stream))
    X = stacked([encoder.learn(parsed.at(slice(part[0], part[-1] + 1))) for part in parts])
    X_test = encoder.encode(encoder.parse(features(test)))
    if not isinstance(X, np.ndarray):
        # A column that the stream never uses learns nothing, and most are never used. The
        # commonest go first, so that a step finds its weights close together in memory.
        uses = np.bincount(X.indices)
        columns = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
        X, X_test = X[:, columns], X_test[:, columns]
        if not dataset.is_text:
            X, X_test = X.toarray(), X_test.toarray()
    return [
        LabeledRows(matrix, dataset.group[rows], dataset.label[rows])
        for matrix, rows in [(X, stream), (X_test, test)]
    ]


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


def decisions_of(learner: Learner, rows: Rows, *, blind: bool) -> Floats:
    """Ask for predictions, without the group if the learner is blind. Others' code gets copies."""
    X = rows.X if is_built_in(learner) else rows.X.copy()
    answer = learner.predict(X, None if blind else rows.group.copy())
    return checked_decisions(answer, len(rows.group))


def prior_of(label: Ints, scale: float = 1.0) -> float:
    """Return the share of positives among the labels, times the scale."""
    prior = scale * int(label.sum()) / max(len(label), 1)
    if not 0 < prior < 1:
        raise UnusableDataError(f"A prior must lie in (0, 1), but these rows give {prior:g}.")
    return prior
