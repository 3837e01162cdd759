"""numba's disk cache never serves stale machine code, and serves the same bits as the compiler."""

import importlib
import sys

import numba
import pytest

from judder.dsp._fft import inverse_fft, unit_roots
from judder.dsp._lanes import aligned_zeros
from judder.dsp.jit import kernel

SOURCES = {
    "constants": """
import numpy as np
DIRECT = 1
BY_MODULE = 1
IN_HELPER = 1
AS_DEFAULT = 1
IN_COMPREHENSION = 1
TUPLE = (0, 1)
TABLE = np.array([0, 1])
UNUSED = 1
""",
    "enums": """
from enum import IntEnum
class Column(IntEnum):
    FIRST = 1
""",
    "tuples": """
from typing import NamedTuple
class Pair(NamedTuple):
    counted: int; ignored: int
""",
    "intrinsics": """
from numba import types
from numba.extending import intrinsic
@intrinsic
def one(typing_context):
    return types.int64(), lambda context, *_: context.get_constant(types.int64, 1)
""",
    "helpers": """
from judder.dsp.jit import kernel
from sample.constants import AS_DEFAULT, IN_HELPER
@kernel
def helper(extra=AS_DEFAULT):
    return 1 + IN_HELPER + extra
""",
    "unrelated": """
def describe():
    return "before"
""",
    "main": """
from judder.dsp.jit import kernel
from sample import constants
from sample.constants import DIRECT, IN_COMPREHENSION, TABLE, TUPLE, UNUSED
from sample.enums import Column
from sample.helpers import helper
from sample.intrinsics import one
from sample.tuples import Pair
from sample.unrelated import describe
@kernel
def total(pair):
    constant = DIRECT + constants.BY_MODULE + TUPLE[1] + TABLE[1] + sum([IN_COMPREHENSION for _ in range(1)])
    return constant + Column.FIRST.value + one() + helper() + pair.counted
""",
}
TOTAL = 11


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "sample"
    folder.mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    yield folder
    forget_package()


def forget_package():
    for name in list(sys.modules):
        if name.split(".")[0] == "sample":
            del sys.modules[name]


def import_and_run():
    """The kernel's result after a fresh import, and whether it came from the cache."""
    forget_package()
    main = importlib.import_module("sample.main")
    result = main.total(main.Pair(1, 2))
    return result, bool(main.total.stats.cache_hits)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_change_in_anything_that_a_kernel_uses_reaches_its_result(package):
    edits_that_add_one = [
        ("constants", "DIRECT = 1", "DIRECT = 2"),
        ("constants", "BY_MODULE = 1", "BY_MODULE = 2"),
        ("constants", "IN_HELPER = 1", "IN_HELPER = 2"),
        ("constants", "AS_DEFAULT = 1", "AS_DEFAULT = 2"),
        ("constants", "IN_COMPREHENSION = 1", "IN_COMPREHENSION = 2"),
        ("constants", "(0, 1)", "(0, 2)"),
        ("constants", "[0, 1]", "[0, 2]"),
        ("enums", "FIRST = 1", "FIRST = 2"),
        ("intrinsics", "int64, 1", "int64, 2"),
        ("helpers", "return 1", "return 2"),
        ("tuples", "counted: int; ignored: int", "ignored: int; counted: int"),
    ]
    assert import_and_run() == (TOTAL, False)
    for added, (module, old, new) in enumerate(edits_that_add_one, 1):
        edit(package / f"{module}.py", old, new)
        assert import_and_run() == (TOTAL + added, False), new


def test_a_change_in_what_a_kernel_does_not_use_compiles_nothing(package):
    import_and_run()
    edit(package / "unrelated.py", "before", "after")
    edit(package / "constants.py", "UNUSED = 1", "UNUSED = 2")
    assert import_and_run() == (TOTAL, True)


def test_with_a_cache_folder_nothing_is_written_to_the_package(package):
    before = set(package.iterdir())
    import_and_run()
    assert set(package.iterdir()) == before


def test_no_helper_has_a_second_copy_that_could_round_differently(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    @kernel
    def caller(buffer, spare, roots):
        inverse_fft(buffer, spare, roots)  # too large for LLVM to inline of its own accord

    caller(aligned_zeros(4, 2), aligned_zeros(4, 2), unit_roots(4))
    (module,) = caller.inspect_llvm().values()
    definitions = [line for line in module.splitlines() if line.startswith("define")]
    assert any("caller" in line for line in definitions)
    assert not any("judder" in line for line in definitions)
