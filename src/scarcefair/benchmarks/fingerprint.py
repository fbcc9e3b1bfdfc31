"""Hashes of the code that computes a result, so that an edit outdates just what it can affect."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import scarcefair
from scarcefair.registry import Plugin

_ROOT = Path(scarcefair.__file__).parent.parent
_NUMERIC_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "xgboost")
# These cannot change an outcome. Datasets enter a key by the hash of their content instead.
_INERT = tuple(
    f"scarcefair.{name}" for name in ("benchmarks.run", "datasets.contract", "plots", "results")
)


def digest(*parts: object) -> str:
    text = json.dumps(parts, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@cache
def library_versions() -> dict[str, str]:
    return {name: _version(name) for name in _NUMERIC_LIBRARIES}


@cache
def module_digest(module: str) -> str:
    """Hash one of our modules with all that it imports, less the comments and docstrings."""
    return _closure_digest([module])


class Code(NamedTuple):
    digest: str
    versions: dict[str, str]
    """Of the other packages that it uses."""


def plugin_code(plugin: Plugin) -> Code:
    module = (plugin.entry_point or "").partition(":")[0]
    if plugin.origin == "built-in":
        return Code(module_digest(module), {})
    source: str | bytes = plugin.source or ""
    if plugin.origin == "installed":
        found = find_spec(module)
        source = Path(found.origin).read_bytes() if found and found.origin else b""
    own, imports = _outline(source)
    others = _foreign_code([module, *imports])
    return Code(digest(own, _closure_digest(imports), others.digest), others.versions)


def base_code(name: str) -> Code:
    """Identify a base given by import path. A built-in one is part of its protocol's code."""
    return _foreign_code([name.partition(":")[0]] if "." in name else [])


def _foreign_code(modules: Iterable[str]) -> Code:
    """Identify other packages by their versions and, where they can be edited, their files."""
    tops = {module.partition(".")[0] for module in modules}
    packages = sorted(tops - {"", "scarcefair", *sys.stdlib_module_names})
    names = {name for package in packages for name in _distributions().get(package, ())}
    files = [path.read_bytes() for package in packages for path in _editable_files(package)]
    return Code(digest(files), {name: _version(name) for name in sorted(names)})


def _editable_files(package: str) -> Iterator[Path]:
    if (found := find_spec(package)) is None:
        return
    for place in map(Path, found.submodule_search_locations or [str(found.origin)]):
        if not {"site-packages", "dist-packages"}.intersection(place.parts):
            yield from sorted(place.rglob("*.py")) if place.is_dir() else [place]


_distributions = cache(metadata.packages_distributions)


def _version(name: str) -> str:
    return next((found.version for found in metadata.distributions(name=name)), "")


def _closure_digest(modules: Iterable[str]) -> str:
    codes: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in codes and (outline := _own_outline(module)):
            codes[module], imports = outline
            waiting += imports
    return digest(codes)


@cache
def _own_outline(module: str) -> tuple[str, list[str]] | None:
    if module.partition(".")[0] == "scarcefair" and not module.startswith(_INERT):
        stem = _ROOT.joinpath(*module.split("."))
        for path in (stem.with_suffix(".py"), stem / "__init__.py"):
            if path.is_file():
                return _outline(path.read_bytes())
    return None


def _outline(source: str | bytes) -> tuple[str, list[str]]:
    """Return the hash of the code's meaning, and every module that it may import."""
    tree = ast.parse(source)
    imports: list[str] = []
    for node in ast.walk(tree):
        imports += _imported_by(node)
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
    return digest(ast.unparse(tree)), imports


def _imported_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
