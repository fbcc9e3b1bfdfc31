import numpy as np
import pandas as pd
import pytest

from scarcefair import PartlyLabeledKFold
from scarcefair.errors import InputError

X = pd.DataFrame({"sex": ["f"] * 6 + ["m"] * 24})
y = pd.Series(["yes", "no"] * 9 + [None] * 12)


def test_each_label_is_tested_once_and_unlabeled_rows_always_train():
    folds = list(PartlyLabeledKFold(3).split(X, y))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(18))
    assert all(sorted([*train, *test]) == list(range(30)) for train, test in folds)


@pytest.mark.parametrize("seed", range(5))
def test_a_small_groups_positives_reach_every_fold(seed):
    for _, test in PartlyLabeledKFold(3, sensitive="sex", random_state=seed).split(X, y):
        assert ((X.sex == "f") & (y == "yes"))[test].sum() == 1


def test_folds_that_cannot_be_made_are_refused():
    with pytest.raises(InputError, match="n_splits"):
        PartlyLabeledKFold(1)
    with pytest.raises(InputError, match="18 labels cannot fill 20"):
        next(PartlyLabeledKFold(20).split(X, y))
    with pytest.raises(InputError, match="sensitive="):
        next(PartlyLabeledKFold().split(X, y, groups=X.sex))
