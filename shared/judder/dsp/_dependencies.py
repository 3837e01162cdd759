"""Finds what numba builds into a kernel's machine code: other kernels, intrinsics, enums and constants."""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from enum import Enum, EnumType
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

# The search stops at these. numba's cache already depends on the versions of Python and of numba.
_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}


def dependency_digest(*roots: Any) -> str:
    """Return a hash that changes whenever one of `roots` does, or anything that they refer to, at any depth.

    A function or a class counts by the text of its file, and a constant by its value. Paths and times do not count.
    """
    digest = hashlib.sha256()
    for description in _describe(roots, seen=set()):
        digest.update(description + b"\0")
    return digest.hexdigest()


def _describe(value: Any, seen: set[Any]) -> Iterator[bytes]:
    """Yield bytes that stand for `value` and are the same in every process. `seen` collects functions and classes."""
    match value:
        case Number() | str() | bytes() | Enum() | np.generic() | np.dtype() | None:
            yield repr(value).encode()
        case np.ndarray():
            yield f"{value.dtype} {value.shape}".encode()
            yield value.tobytes()
        case FunctionType() | type():
            if value in seen or _is_library(value.__module__):
                return
            seen.add(value)
            yield Path(inspect.getfile(value)).read_bytes()
    for part in _parts(value):
        yield from _describe(part, seen)


def _parts(value: Any) -> list[Any]:
    """Return what `value` holds or refers to."""
    match value:
        case tuple() | EnumType():
            return [*value, type(value)]
        case FunctionType():
            return [value.__defaults__, *_globals_read_by(value)]
        case numba.types.BaseNamedTuple():
            return [*value.types, value.instance_class]
        case numba.types.BaseTuple():
            return list(value.types)
        case numba.types.Type():
            # No name in a kernel leads to the operators of an argument's type. They are in the file of its class.
            return [type(value)]
        case object(__wrapped__=function):  # a kernel or an intrinsic
            return [function]
    return []


def _globals_read_by(function: FunctionType) -> Iterator[Any]:
    """Yield the value of each global that a function names, be it as `NAME` or as `module.NAME`."""
    names = sorted(_names_in(function.__code__))
    namespaces = [function.__globals__]
    modules = set()
    while namespaces:
        namespace = namespaces.pop()
        for value in (namespace[name] for name in names if name in namespace):
            if not isinstance(value, ModuleType):
                yield value
            elif value not in modules and not _is_library(value.__name__):
                modules.add(value)
                namespaces.append(vars(value))


def _names_in(code: CodeType) -> set[str]:
    """Return the global and attribute names in `code`, and in the functions and comprehensions inside it."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
    return names


def _is_library(module_name: str) -> bool:
    package, _, _ = module_name.partition(".")
    return package in _LIBRARIES
