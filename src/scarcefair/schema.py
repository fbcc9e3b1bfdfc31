"""Validating what a user wrote in a file, with errors in the user's terms."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from scarcefair.errors import InputError, unknown_name

Model = TypeVar("Model", bound=BaseModel)


def read_toml(model: type[Model], path: Path) -> Model:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from error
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
        for fault in error.errors():
            place = ".".join(str(p + 1 if isinstance(p, int) else p) for p in fault["loc"])
            if fault["type"] == "extra_forbidden":
                key = fault["loc"][-1]
                message = str(unknown_name("key", key, (known for known in keys if known != key)))
            else:
                message = fault["msg"].removeprefix("Value error, ")
            faults.append(f"{place}: {message}" if place else message)
        raise InputError("\n  ".join([f"In {where}:", *faults])) from None
