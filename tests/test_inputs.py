import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from scarcefair import inputs
from scarcefair.errors import InputError, UnusableDataError

CONTAINERS = {
    "list": list,
    "array": np.array,
    "strided": lambda values: np.repeat(values, 2)[::2],
    "column": lambda values: np.array(values)[:, None],
    "objects": lambda values: np.array(values, dtype=object),
    "series": pd.Series,
    "nullable": lambda values: pd.Series(pd.array(values)),
    "category": lambda values: pd.Categorical(values, sorted(set(values), reverse=True)),
    "frame": lambda values: pd.DataFrame({"only": values}),
}
container = pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)


@container
@pytest.mark.parametrize("pair", [(0, 1), (-1, 1), (False, True), (0.0, 1.0), ("no", "yes")])
def test_labels_of_any_type_give_the_same_codes_and_come_back(container, pair):
    y = [pair[code] for code in (1, 0, 0, 1)]
    codes, classes = inputs.encode_labels(container(y))
    assert codes.tolist() == [1, 0, 0, 1]
    assert [(type(v), v) for v in classes[codes].tolist()] == [(type(v), v) for v in y]


@pytest.mark.parametrize(
    "y",
    [
        [1, np.nan, 0],
        ["yes", np.nan, "no"],
        [True, None, False],
        pd.Series([1, None, 0], dtype="Int8"),
        pd.Categorical(["yes", None, "no"]),
    ],
)
def test_a_missing_label_is_unlabeled_only_where_that_is_allowed(y):
    assert inputs.encode_labels(y, allow_missing=True)[0].tolist() == [1, inputs.MISSING, 0]
    with pytest.raises(InputError, match="y has 1 missing"):
        inputs.encode_labels(y)


def test_the_positive_label_can_be_chosen():
    codes, classes = inputs.encode_labels(["denied", "approved"], pos_label="approved")
    assert (codes.tolist(), classes.tolist()) == ([0, 1], ["denied", "approved"])
    with pytest.raises(InputError, match="Did you mean 'approved'"):
        inputs.encode_labels(["denied", "approved"], pos_label="aproved")


def test_known_classes_admit_one_class_but_no_stranger():
    assert inputs.encode_labels(["b", "b"], classes=["a", "b"])[0].tolist() == [1, 1]
    with pytest.raises(InputError, match="holds 'c'"):
        inputs.encode_labels(["b", "c"], classes=["a", "b"])


@pytest.mark.parametrize(
    ("y", "error", "message"),
    [
        ([1, 1], UnusableDataError, "only one class"),
        ([None, None], UnusableDataError, "no label"),
        ([-1, 0, 1], InputError, "NaN or None, not -1"),
        (["a", "b", "c"], InputError, "'a', 'b', 'c'"),
        ([0.1, 0.2, 0.7], InputError, "continuous"),
        ([[0, 1], [1, 0]], InputError, "1d array"),
    ],
)
def test_labels_that_are_not_two_classes_are_refused(y, error, message):
    with pytest.raises(error, match=message):
        inputs.encode_labels(y, allow_missing=True)


@container
@given(
    st.one_of(
        st.lists(values, min_size=1, max_size=12)
        for values in (
            st.integers(-3, 9),
            st.integers(-(2**40), 2**40),
            st.text("abé ", max_size=3),
        )
    )
)
def test_groups_are_coded_in_sorted_order(container, values):
    codes, names = inputs.encode_groups(container(values))
    assert names == tuple(sorted(set(values)))
    assert [names[code] for code in codes] == values


def test_narrow_integers_do_not_wrap_and_late_groups_are_found():
    groups = np.array([-128] * 20_000 + [127, 5], dtype=np.int8)
    codes, names = inputs.encode_groups(groups)
    assert (names, codes[-3:].tolist()) == ((-128, 5, 127), [0, 2, 1])


def test_several_columns_give_the_intersections_that_occur():
    table = pd.DataFrame({"sex": ["m", "f", "m", "m"], "band": [2, 1, 1, 2]})
    codes, names = inputs.encode_groups(table)
    assert (names, codes.tolist()) == ((("f", 1), ("m", 1), ("m", 2)), [2, 0, 1, 2])
    assert inputs.match_groups(table[:1], names).tolist() == [2]


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize(("known", "stranger"), [((0, 1), 2), ((0, 1), -1), (("b", "a"), "c")])
def test_known_groups_keep_their_codes_and_a_stranger_is_named(repeats, known, stranger):
    assert inputs.match_groups(np.array(known[::-1] * repeats), known).tolist() == [1, 0] * repeats
    groups = np.array([known[1], stranger] * repeats)
    codes, names = inputs.encode_groups(groups, known=known)
    assert (codes[:2].tolist(), names) == ([1, 2], (*known, stranger))
    with pytest.raises(InputError, match=f"never saw: {stranger!r}"):
        inputs.match_groups(groups, known)


def test_missing_groups_are_counted_but_a_group_called_none_is_text():
    with pytest.raises(InputError, match="sensitive_features has 2 missing"):
        inputs.encode_groups(["a", None, np.nan])
    assert inputs.encode_groups(["None", "NA", "nan"])[1] == ("NA", "None", "nan")


@pytest.mark.parametrize("groups", [np.linspace(0, 1, 1001), np.indices((40, 40)).reshape(2, -1).T])
def test_too_many_groups_are_refused(groups):
    with pytest.raises(InputError, match="limit is 1,000"):
        inputs.encode_groups(groups)


def test_the_group_is_a_named_column_a_position_or_an_array():
    table = pd.DataFrame({"age": [30, 40], "sex": [1, 0]})
    for X, column in [(table, "sex"), (table.to_numpy(), 1), (sparse.csr_array(table), -1)]:
        assert inputs.encode_groups(inputs.select_groups(X, column, None))[0].tolist() == [1, 0]
    for arguments, message in [
        ((table, "sexe", None), "Did you mean 'sex'"),
        ((table.to_numpy(), "sex", None), "Pass a DataFrame"),
        ((table, "sex", [0, 1]), "exactly one way"),
        ((table, None, None), "exactly one way"),
    ]:
        with pytest.raises(InputError, match=message):
            inputs.select_groups(*arguments)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([0.5, np.nan, np.inf], "2 NaN or infinite"),
        ([-0.1, 0.5, 1.2], r"2 value\(s\) outside"),
        (["high"], "must be numbers"),
        (np.full((3, 2), 0.5), r"predict_proba\(X\)\[:, 1\]"),
    ],
)
def test_bad_scores_are_named_and_counted(scores, message):
    with pytest.raises(InputError, match=f"scores .*{message}"):
        inputs.check_scores(scores)


def test_rows_must_line_up():
    y = pd.Series([0, 1, 1])
    inputs.check_aligned(X=sparse.eye_array(3), y=y, groups=y.copy(), weights=None)
    with pytest.raises(InputError, match="indexes of y and groups differ"):
        inputs.check_aligned(X=np.eye(3), y=y, groups=y[::-1])
    with pytest.raises(InputError, match="y has 3 rows and groups has 2"):
        inputs.check_aligned(y=y, groups=[0, 1])
