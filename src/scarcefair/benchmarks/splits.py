"""Which rows are for testing, and in what order the others are used."""

from dataclasses import dataclass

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
    order = np.random.default_rng(seed).permutation(len(dataset.label))
    has_label = dataset.label[order] != UNLABELED
    labeled = order[has_label]
    if official and dataset.official_test is not None:
        labeled = labeled[np.argsort(dataset.official_test[labeled], kind="stable")]
    cut = len(labeled) - count_test_rows(dataset, share, official=official)
    return Split(labeled[:cut], labeled[cut:], order[~has_label])
