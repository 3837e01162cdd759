"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from judder.errors import InputError


def require(module: str, *, extra: str) -> ModuleType:
    """Import a module that comes with one of judder's extras, or raise an `InputError` that names the extra."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: install judder with its extra, as judder[{extra}]") from error
