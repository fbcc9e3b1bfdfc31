"""Validating what a user wrote in a file, with errors in the user's terms."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from scarcefair.errors import InputError, unknown_name

Model = TypeVar("Model", bound=BaseModel)

MAX_TOML_BYTES = 1_000_000
MAX_DEPTH = 20
_MAX_FAULTS = 20
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}"""
)


def read_toml(model: type[Model], path: Path) -> Model:
    if path.stat().st_size > MAX_TOML_BYTES:
        raise InputError(f"{path} is larger than {MAX_TOML_BYTES:,} bytes, the limit for TOML.")
    too_deep = InputError(f"{path} nests its keys or lists more than {MAX_DEPTH} deep.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        # The parser's memory grows with the square of a dotted key's length.
        content = None if _LONG_KEY.search(text) else tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from error
    if content is None or _deeper_than(MAX_DEPTH, content):
        raise too_deep
    return validated(model, content, str(path))


def validated(model: type[Model], content: Any, where: str) -> Model:
    """Build the model, or list every fault, with close matches for each unknown key."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        schema = model.model_json_schema()
        keys = [
            key
            for part in (schema, *schema.get("$defs", {}).values())
            for key in part.get("properties", ())
        ]
        faults = []
        for fault in error.errors()[:_MAX_FAULTS]:
            place = ".".join(str(p + 1 if isinstance(p, int) else p) for p in fault["loc"])
            if fault["type"] == "extra_forbidden":
                key = fault["loc"][-1]
                message = str(unknown_name("key", key, (known for known in keys if known != key)))
            else:
                message = fault["msg"].removeprefix("Value error, ")
            faults.append(f"{place}: {message}" if place else message)
        raise InputError("\n  ".join([f"In {where}:", *faults])) from None


def _deeper_than(depth: int, value: object) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_deeper_than(depth - 1, item) for item in items)
