"""How every CPU kernel is compiled and cached.

The "hot" kinds may allocate nothing. In return they skip the atomic counting of references to
arrays, which can cost more than a short loop and which threads contend for.
"""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_SOURCE_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, *, allocates: bool = True) -> Function:
    """Compile on first call, without the GIL, and cache the result on disk where possible."""
    # Numba names its cache after the function and misses edits to callees in other files.
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    compiled = numba.njit(**_OPTIONS, _nrt=allocates)(function)
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in each process.
        compiled.enable_caching()
    return compiled


def subroutine(function: Function, *, allocates: bool = True) -> Function:
    """Compile a function that only kernels call; with no Python entry it compiles faster."""
    return numba.extending.register_jitable(**_OPTIONS, _nrt=allocates)(function)


def inlined(function: Function) -> Function:
    """A hot subroutine that is copied into its callers, as passing it arrays costs too much."""
    return numba.extending.register_jitable(**_OPTIONS, _nrt=False, forceinline=True)(function)


def hot_kernel(function: Function) -> Function:
    return kernel(function, allocates=False)


def hot_subroutine(function: Function) -> Function:
    return subroutine(function, allocates=False)


def by_layout(dense: Callable[..., Any], listed: Callable[..., Any]) -> Callable[..., Any]:
    """A hot subroutine that is `dense` if its first argument is an array, and else `listed`."""

    def either(*args: Any) -> Any:
        raise NotImplementedError("only kernels can call this")

    @numba.extending.overload(either, {**_OPTIONS, "_nrt": False}, strict=False)
    def choose(*kinds: Any) -> Callable[..., Any]:
        return dense if isinstance(kinds[0], numba.types.Array) else listed

    return either
