"""The harness of benchmarks/speed, on a clock of our own."""

import sys
from importlib import import_module
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the harness reads /proc")


@pytest.fixture
def harness(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks" / "speed")
    import_module("harness.page")
    return import_module("harness")


def test_contenders_take_turns_and_the_warm_up_is_not_counted(harness):
    spent, order = [], []

    def contender(name, *costs):
        costs = iter(costs)
        return lambda: (spent.append(next(costs)), order.append(name), name)[-1]

    contenders = {
        "a": contender("a", 3, 1, 1, 7),
        "b": contender("b", 2, 9),
        "c": contender("c", 20),
    }
    timings = harness.race(contenders, budget=10, clock=lambda: sum(spent))
    assert "".join(order) == "abcabaa"
    assert [(timing.answer, timing.seconds) for timing in timings] == [
        ("a", 1),
        ("b", 9),
        ("c", 20),
    ]


def test_a_peer_that_never_ends_is_stopped_and_gives_a_lower_bound(harness):
    def endless():
        while True:
            pass

    (peer,) = harness.race({"peer": endless}, limit=0.01)
    row = harness.faster("work", harness.Timing("ours", 1e-9), [peer], harness.Check(True, ""))
    assert row.beside.startswith("peer stopped at")
    assert row.ratio.startswith("over")


@pytest.mark.parametrize(
    ("good", "answers"), [(True, "figures"), (False, "not good enough: figures")]
)
def test_a_row_gives_the_ratio_to_the_fastest_peer_and_marks_a_worse_answer(
    harness, monkeypatch, tmp_path, good, answers
):
    ours, *peers = map(harness.Timing, ["ours", "slow", "quick"], [1, 50, 4])
    row = harness.faster("work", ours, peers, harness.Check(good, "figures"))
    page = tmp_path / "speed.md"
    page.write_text(f"before\n{harness.page.START}\nstale\n{harness.page.END}\nafter\n")
    monkeypatch.setattr(harness.page, "PACKAGES", ["numpy"])
    harness.page.write(page, {"Area": [row]})
    text = page.read_text().replace("*", "")
    assert f"| 4.0x as fast | {answers} |" in text
    assert (text.split()[0], text.split()[-1], "stale" in text) == ("before", "after", False)
