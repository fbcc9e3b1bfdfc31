import pytest

from scarcefair.datasets.load import load_table
from scarcefair.datasets.tables.source import TableSource


@pytest.fixture
def saved(tmp_path):
    """Save a table whose label is `repaid` and whose group is `sex`, and describe it."""

    def saved(content, name="loans.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        named = {"data": tmp_path / name, "label": "repaid", "positive": "yes", "group": "sex"}
        return TableSource.checked(named | options)

    return saved


@pytest.fixture
def read(saved):
    return lambda *content, **options: load_table(saved(*content, **options))
