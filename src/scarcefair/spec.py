"""The one way to name a dataset, method or base with its settings: `forest(max_depth=8)`."""

import ast
import inspect
import itertools
import keyword
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from scarcefair.errors import InputError, unknown_name

Settings = Mapping[str, Any]

MAX_SPEC_LENGTH = 5000
MAX_GRID_POINTS = 10_000

_MAX_DEPTH = 10
_WORDS = {"true": True, "false": False, "none": None, "inf": math.inf}
# Quoted text, or one character.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|.""", re.DOTALL)


@dataclass(frozen=True)
class Spec:
    """A name and its settings. A list is a grid to tune over; a tuple is a single value.

    Examples
    --------
    >>> spec = Spec.parse("logistic(C=[0.1, 1], solver=lbfgs)")
    >>> [point["C"] for point in grid_points(spec.settings)]
    [0.1, 1]
    """

    name: str
    settings: Settings = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(text) > MAX_SPEC_LENGTH:
            raise InputError(f"{text[:40]!r}... is longer than {MAX_SPEC_LENGTH:,} characters.")
        name, bracket, arguments = text.strip().partition("(")
        if not bracket:
            return cls(name)
        try:
            call = ast.parse(f"f({arguments}", mode="eval").body
            match call:
                case ast.Call(func=ast.Name(), args=[], keywords=given) if all(
                    k.arg for k in given
                ):
                    return cls(name.strip(), {str(k.arg): _value(k.value) for k in given})
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            pass
        raise InputError(
            f"Cannot read {text[:200]!r}. Write it as name(setting=value, other='text')."
        )

    def resolve(self, defaults: Settings) -> Settings:
        """Return every setting's value, so that a default spelt out changes nothing."""
        for key in self.settings.keys() - defaults.keys():
            raise unknown_name(f"setting of {self.name}", key, defaults)
        given = {key: _like(value, defaults[key]) for key, value in self.settings.items()}
        return {**defaults, **given}

    def without(self, defaults: Settings) -> "Spec":
        """Return the shortest spec that means the same: the name in tables."""
        resolved = self.resolve(defaults)
        return Spec(self.name, {k: v for k, v in resolved.items() if v != defaults[k]})

    def __str__(self) -> str:
        listed = ", ".join(f"{key}={_text(value)}" for key, value in sorted(self.settings.items()))
        return f"{self.name}({listed})" if listed else self.name


def split_specs(text: str) -> list[str]:
    """Split a command-line list at the commas that stand outside brackets."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token == "(") - (token == ")")
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def keyword_defaults(function: Callable[..., object]) -> Settings:
    """Return a plugin's settings: its keyword-only arguments, with their defaults."""
    parameters = inspect.signature(function).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}
    for name, default in defaults.items():
        if default is inspect.Parameter.empty:
            raise InputError(f"Give the setting {name!r} of {function.__name__} a default value.")
    return defaults


def summary_of(function: Callable[..., object]) -> str:
    """Return a plugin's one-line description: the first line of its docstring."""
    return (function.__doc__ or "").strip().partition("\n")[0]


def is_plain(value: object) -> bool:
    """Say whether a value can be written in a spec, and so in a record."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or isinstance(value, int | float | str)


def count_points(settings: Settings) -> int:
    """Return how many combinations `grid_points` yields, or refuse if they are too many."""
    count = math.prod(len(value) for value in settings.values() if isinstance(value, list))
    if count > MAX_GRID_POINTS:
        raise InputError(
            f"The lists in {', '.join(settings)} make {count:,} combinations, "
            f"and the limit is {MAX_GRID_POINTS:,}."
        )
    return count


def grid_points(settings: Settings) -> Iterator[Settings]:
    """Yield each combination of the settings that are lists, with the others as they are."""
    axes = [value if isinstance(value, list) else [value] for value in settings.values()]
    for values in itertools.product(*axes):
        yield dict(zip(settings, values, strict=True))


def _value(node: ast.expr, depth: int = 0) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError("brackets within too many brackets")
    match node:
        case ast.Name(id=word):
            return _WORDS.get(word.lower(), word)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Name(id="inf")):
            return -math.inf
        case ast.List(elts=[]):
            raise ValueError("an empty grid")
        case ast.List(elts=items):
            return [_value(item, depth + 1) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_value(item, depth + 1) for item in items)
    return ast.literal_eval(node)


def _like(value: Any, default: Any) -> Any:
    if isinstance(value, list):
        return [_like(item, default) for item in value]
    return float(value) if type(value) is int and type(default) is float else value


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    is_word = isinstance(value, str) and value.isascii() and value.isidentifier()
    if is_word and value.lower() not in _WORDS and not keyword.iskeyword(value):
        return str(value)
    return repr(value)
