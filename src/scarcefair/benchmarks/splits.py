"""Which rows are for testing, and in what order the others are used."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from scarcefair.arrays import Ints
from scarcefair.datasets.dataset import UNLABELED, Dataset


@dataclass(frozen=True)
class Split:
    """Row numbers. A budget of n labels is the first n of `train`, so budgets are nested."""

    train: Ints
    test: Ints
    never_labeled: Ints
    """Rows that came without a label: they can only join the unlabeled pool."""


def count_test_rows(dataset: Dataset, share: float, *, official: bool = False) -> int:
    labeled = dataset.label != UNLABELED
    if official and dataset.official_test is not None:
        return int(np.count_nonzero(dataset.official_test & labeled))
    return round(share * int(np.count_nonzero(labeled)))


def split_rows(dataset: Dataset, seed: int, share: float, *, official: bool = False) -> Split:
    """Shuffle by the seed alone and hold out `share` of the rows, or the publisher's test rows.

    The shuffle is not stratified, since that would let hidden labels shape the labeled sample.
    """
    order = _shuffled(len(dataset.label), seed)
    has_label = dataset.label[order] != UNLABELED
    labeled = order[has_label]
    if official and dataset.official_test is not None:
        labeled = labeled[np.argsort(dataset.official_test[labeled], kind="stable")]
    cut = len(labeled) - count_test_rows(dataset, share, official=official)
    return Split(labeled[:cut], labeled[cut:], order[~has_label])


@lru_cache(maxsize=10_000)
def split_hash(n_rows: int, seed: int) -> str:
    """Hash the shuffle, and some draws such as flags are made from: NumPy is free to change both.

    With the data, the protocol and its conditions, these decide the split.
    """
    order, draws = _shuffled(n_rows, seed), np.random.default_rng([seed, 1]).random(100)
    content = order.astype("<i8").tobytes() + draws.astype("<f8").tobytes()
    return hashlib.sha256(content).hexdigest()[:12]


def _shuffled(n_rows: int, seed: int) -> Ints:
    return np.random.default_rng(seed).permutation(n_rows)
