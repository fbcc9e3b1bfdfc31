"""The committed tables are those that the committed records give."""

from pathlib import Path

from scarcefair.plots.report import write_report
from scarcefair.results.analysis.metrics import DETAILS
from scarcefair.results.storage.view import read_view

REFERENCE = Path(__file__).parent.parent / "results" / "reference"


def markdown_in(folder):
    return {path.name: path.read_text(encoding="utf-8") for path in folder.glob("tables/*.md")}


def test_the_tables_follow_from_the_records(tmp_path, monkeypatch):
    monkeypatch.setattr("scarcefair.plots.report.drawing_of", lambda *_: None)  # figures are slow
    view = read_view(REFERENCE)
    assert {name for r in view.records.values() for name in r.outcome.details} <= {*DETAILS}
    write_report(view, tmp_path, tmp_path / "plots")
    rebuilt = markdown_in(tmp_path)
    assert "claims.md" in rebuilt
    assert rebuilt == markdown_in(REFERENCE)
