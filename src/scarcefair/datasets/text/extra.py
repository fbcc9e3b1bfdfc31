"""The packages of the `text` extra, which are imported only when features need them."""

from importlib import import_module
from typing import Any

from scarcefair.errors import DatasetUnavailableError


def import_extra(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise DatasetUnavailableError(
            f"These text features need {module}. In scarcefair's checkout: pip install '.[text]'"
        ) from error
