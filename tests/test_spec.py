import pytest
from hypothesis import given
from hypothesis import strategies as st

from scarcefair.errors import InputError
from scarcefair.spec import Spec, grid_points, split_specs

scalars = st.none() | st.booleans() | st.integers() | st.text() | st.floats(allow_nan=False)
values = scalars | st.lists(scalars, min_size=1, max_size=3) | st.tuples(st.integers(), st.text())


@given(st.dictionaries(st.sampled_from(["a", "b", "C"]), values))
def test_a_spec_reads_back_as_it_was_written(settings):
    spec = Spec("name", settings)
    assert Spec.parse(str(spec)) == spec
    assert split_specs(f"{spec}, other") == [str(spec), "other"]


def test_an_open_quote_before_many_backslashes_is_split_at_once():
    text = "mine(path='" + "\\" * 1000
    assert split_specs(text) == [text]


def test_a_default_spelt_out_changes_nothing():
    defaults = {"C": 1.0, "depth": 3}
    assert str(Spec.parse("m(C=1, depth=3)").without(defaults)) == "m"
    assert str(Spec.parse("m(depth=4, C=1)").without(defaults)) == "m(depth=4)"


def test_lists_are_grids_and_tuples_are_values():
    points = list(grid_points(Spec.parse("m(a=[1, 2], b=(3, 4))").settings))
    assert points == [{"a": 1, "b": (3, 4)}, {"a": 2, "b": (3, 4)}]


def test_a_misspelt_setting_gets_the_close_match():
    with pytest.raises(InputError, match="Did you mean 'depth'"):
        Spec.parse("m(dept=1)").resolve({"depth": 3})


@pytest.mark.parametrize(
    "text", ["m(", "m(1)", "m(a=[])", "m(a=print(1))", "m(a=1)(b=2)", "m(**a)"]
)
def test_anything_but_plain_values_is_refused(text):
    with pytest.raises(InputError, match="Cannot read"):
        Spec.parse(text)
