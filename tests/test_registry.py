import pytest

from scarcefair.benchmarks.study import Study
from scarcefair.errors import InputError
from scarcefair.registry import METHODS


def test_listing_and_finding_run_no_code(write):
    write("methods/bomb.py", "raise SystemExit")
    assert "bomb" in METHODS.names()
    assert METHODS.find("bomb").origin == "drop-in"


def test_a_drop_in_cannot_hide_a_built_in(write):
    write("methods/chzhen.py", "")
    with pytest.raises(InputError, match="Rename yours"):
        METHODS.find("chzhen")


def test_a_drop_in_saved_with_a_byte_order_mark_loads(write):
    write("methods/mine.py", "\ufeffmine = 'é'\r\n")
    assert METHODS.find("mine").load() == "é"


def test_a_drop_in_with_a_hyphen_is_told_what_to_change(write):
    write("methods/my-rule.py", "my_rule = 1")
    with pytest.raises(InputError, match=r"Rename my-rule\.py"):
        METHODS.find("my-rule").load()


def test_an_installed_package_registers_by_entry_point(write, folder, tiny_study, monkeypatch):
    write(
        "their_package.py", f"import pathlib\nmethod = 7\nstudy = pathlib.Path({str(tiny_study)!r})"
    )
    write("theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1\n")
    write(
        "theirs-1.dist-info/entry_points.txt",
        """
        [scarcefair.methods]
        theirs = their_package:method
        [scarcefair.benchmarks]
        their-study = their_package:study
        """,
    )
    monkeypatch.syspath_prepend(folder)
    assert METHODS.find("theirs").load() == 7
    assert Study.named("their-study").title == "Tiny"
