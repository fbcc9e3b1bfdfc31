import pickle

import numpy as np
import pandas as pd
import pytest

from scarcefair.datasets.assemble import table_dataset
from scarcefair.datasets.contract import RawData
from scarcefair.datasets.load import dataset_defaults, dataset_summary, load_dataset
from scarcefair.errors import DatasetUnavailableError, InputError

LOANS = '''
import pandas as pd
import scarcefair
from scarcefair.datasets.contract import RawData

@scarcefair.dataset
def loans(fetch, *, group="sex"):
    """Four loans."""
    table = pd.DataFrame(
        {"age": [30, 40, 50, 60], "sex": list("mfmf"), "town": list("aabb"), "y": [1, 0, None, 0]},
        index=[9, 3, 3, 1],
    )
    return RawData(table, table["y"], table[group])
'''
PARTS = {
    "features": pd.DataFrame({"x": [0.0, np.nan, 2.0, 3.0], "c": ["u", "v", None, "u"]}),
    "label": [1, 0, 0, 1],
    "group": ["a", "a", "b", "b"],
}


def build(**changes):
    return table_dataset(RawData(**PARTS | changes))


def test_a_drop_in_has_options_and_loses_its_label_and_group_columns(drop_ins):
    (drop_ins / "loans.py").write_text(LOANS)
    assert (dataset_summary("loans"), dataset_defaults("loans")) == (
        "Four loans.",
        {"group": "sex"},
    )
    data = pickle.loads(pickle.dumps(load_dataset("loans")))
    assert data.features.dtypes.astype(str).to_dict() == {"age": "float64", "town": "category"}
    assert data.label.tolist() == [1, 0, -1, 0]
    assert [data.group_names[code] for code in data.group] == list("mfmf")
    assert "m: 2 rows, 1 positive, 0 negative, 1 unlabeled" in data.card["Counts"]
    assert list(load_dataset("loans(group=town)").features) == ["age", "sex"]
    with pytest.raises(InputError, match="Did you mean 'group'"):
        load_dataset("loans(gruop=town)")


def test_a_loader_without_the_decorator_is_told_so(drop_ins):
    (drop_ins / "loans.py").write_text(LOANS.replace("@scarcefair.dataset", ""))
    with pytest.raises(InputError, match=r"Put @scarcefair\.dataset"):
        load_dataset("loans")


def test_a_loaders_own_error_stays_off_the_line_that_is_stored(drop_ins):
    (drop_ins / "loans.py").write_text(LOANS.replace("table[group]", 'float("Ann Other")'))
    with pytest.raises(DatasetUnavailableError, match=r"\AThe loader loans failed.\n.*Ann Other"):
        load_dataset("loans")


def test_a_loaders_dates_and_durations_become_days():
    days = pd.to_timedelta(["24h", "48h", None, "108h"])
    moments = pd.Timestamp("1970-01-01") + days
    table = pd.DataFrame({"span": days, "moment": moments, "day": moments.date})
    expected = [[1, 1, 1], [2, 2, 2], [np.nan] * 3, [4.5, 4.5, 4]]
    np.testing.assert_array_equal(build(features=table).features, expected)


def test_the_digest_follows_the_content_and_not_its_types():
    same = pd.DataFrame(
        {
            "x": np.float32([-0.0, -np.nan, 2, 3]),
            "c": pd.Categorical(["u", "v", None, "u"], ["w", "v", "u"]),
        }
    )
    assert build(features=same, label=[True, False, False, True]).digest == build().digest
    changed = [
        build(features=PARTS["features"].fillna({"x": 0})),
        build(features=PARTS["features"].fillna({"c": "u"})),
        build(label=[1, 0, 1, 1]),
        build(group=["a", "b", "b", "b"]),
        build(group=["a", "a", "c", "c"]),
        build(official_test=[False, False, False, True]),
    ]
    assert len({data.digest for data in [build(), *changed]}) == 7


def test_the_digest_is_the_same_on_every_machine():
    # Stored results are keyed by it: change it only on purpose.
    assert build().digest[:16] == "09a25cb841fecdec"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"label": [1, -1, -1, 1]}, "not -1"),
        ({"label": [1, 1, None, 1]}, "both positive and negative"),
        ({"label": [1, 0]}, "4 rows of features but 2 of label"),
        ({"group": ["a", None, "b", "b"]}, "missing in 1 rows"),
        ({"group": ["a"] * 4}, "every row is in 'a'"),
        ({"features": pd.DataFrame({"x": [1, 2, 3, np.inf]})}, "'x' has 1 infinite"),
        ({"features": pd.Series(list("abcd"))}, "text=True"),
    ],
)
def test_a_loaders_mistake_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        build(**changes)
