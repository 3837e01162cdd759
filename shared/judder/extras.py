"""Optional dependencies."""

from importlib import import_module
from typing import Any

from judder.errors import InputError


def require(module: str, *, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: install judder with its extra, as judder[{extra}]") from error
