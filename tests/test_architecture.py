import ast
from pathlib import Path

import pytest

import scarcefair

PACKAGE = Path(scarcefair.__file__).parent
MAY_IMPORT = {
    "methods": set(),
    "datasets": set(),
    "results": set(),
    "plots": {"results"},
    "benchmarks": {"methods", "datasets", "results", "plots"},
    "audit_file": {"methods", "datasets", "results", "plots"},
    "cli": {"methods", "datasets", "results", "plots", "benchmarks", "audit_file"},
}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_run_one_way(layer):
    imported = {
        node.module.split(".")[1]
        for path in (PACKAGE / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("scarcefair.")
    }
    assert imported & MAY_IMPORT.keys() <= {layer, *MAY_IMPORT[layer]}


@pytest.mark.parametrize("name", scarcefair.__all__)
def test_every_export_exists(name):
    assert callable(getattr(scarcefair, name))
