import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from scarcefair.errors import UnusableDataError
from scarcefair.methods.baselines.hardt import fit_hardt
from scarcefair.metrics import Metrics, confusion_counts

CELLS = {"equal_opportunity": [[1]], "equalized_odds": [[0], [1]], "demographic_parity": [[0, 1]]}


def best_fair_accuracy(score, label, group, criterion):
    """Search every rule that is monotone in the score, with a probability for each row."""
    rows = np.eye(len(score))
    monotone = [
        rows[i] - rows[j]
        for i, j in np.argwhere((group[:, None] == group) & (score[:, None] <= score))
    ]
    equal = [
        np.mean(rows[np.isin(label, cell) & (group == g)], axis=0)
        - np.mean(rows[np.isin(label, cell) & (group == 0)], axis=0)
        for cell in CELLS[criterion]
        for g in np.unique(group)
    ]
    found = linprog(1 - 2 * label, monotone, [0] * len(monotone), equal, [0] * len(equal), (0, 1))
    return 1 - (found.fun + label.sum()) / len(label)


@given(
    st.integers(0, 10**6),
    st.integers(2, 4),
    st.sampled_from([1, 3, 1000]),
    st.sampled_from(list(CELLS)),
)
def test_is_the_most_accurate_exactly_fair_rule(seed, n_groups, levels, criterion):
    rng = np.random.default_rng(seed)
    score, group = (rng.integers(levels, size=30) + 0.5) / levels, np.arange(30) % n_groups
    label = (rng.random(30) < score).astype(int)
    label[: 2 * n_groups] = np.arange(2 * n_groups) // n_groups
    accepted = fit_hardt(score, label, group, n_groups, criterion)(score, group)
    metrics = Metrics(confusion_counts(label, accepted, group, n_groups))
    assert 0 <= accepted.min() <= accepted.max() <= 1
    assert metrics.gap(criterion) < 1e-7
    assert metrics.accuracy == pytest.approx(best_fair_accuracy(score, label, group, criterion))


def test_neighbouring_floats_are_told_apart():
    low = np.nextafter(0.5, 1)
    score, label, group = (
        np.array([low, np.nextafter(low, 1)] * 2),
        np.arange(4) % 2,
        np.arange(4) // 2,
    )
    assert fit_hardt(score, label, group, 2, "equalized_odds")(score, group).tolist() == [
        0,
        1,
        0,
        1,
    ]


def test_it_needs_only_the_cells_that_its_criterion_reads():
    score, label, group = np.array([0.2, 0.8, 0.7]), np.array([0, 1, 1]), np.array([0, 0, 1])
    assert fit_hardt(score, label, group, 2, "equal_opportunity")(score, group).tolist() == [
        0,
        1,
        1,
    ]
    with pytest.raises(UnusableDataError, match="Group 1 has no labeled negatives"):
        fit_hardt(score, label, group, 2, "equalized_odds")
    with pytest.raises(UnusableDataError, match="Group 2 has no labeled rows"):
        fit_hardt(score, label, group, 3, "demographic_parity")
