"""How the hot loops are compiled, and how numba's disk cache of them is kept fresh."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from judder.dsp._dependencies import dependency_digest

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a function with numba on its first call, and keep the machine code on disk for later processes.

    A kernel may call other kernels, and read constants and enums, from any module. It is compiled again when one of
    them changes. Division by zero gives infinity or NaN, as in numpy.
    """
    compiled = numba.njit(
        function,
        # A consumer's heartbeats must go on while a kernel runs.
        nogil=True,
        error_model="numpy",
        # The compiler may fuse and reorder arithmetic, which vectorises sums. NaN and infinity keep their meaning.
        fastmath={"contract", "reassoc", "arcp"},
        # A helper that is not inlined exists twice: compiled alone, and optimised again along with its caller. The two
        # round differently, and a process runs whichever it met first, which depends on what the cache held.
        forceinline=True,
    )
    # This is what `cache=True` does with numba's own class. There is no public way to give it another.
    compiled._cache = _DependencyAwareCache(function)
    return cast(_Function, compiled)


class _DependencyAwareCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, which watches only a kernel's own file, with all else that the kernel uses added to its key."""

    def _index_key(self, argument_types: Any, codegen: Any) -> Any:
        # `kernel` is among the dependencies because it holds the compiler's options.
        digest = dependency_digest(self._py_func, argument_types, kernel)
        return super()._index_key(argument_types, codegen), digest
