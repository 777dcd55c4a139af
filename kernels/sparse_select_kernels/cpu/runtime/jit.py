"""The decorators that make a function a kernel, or a subroutine of kernels.

A kernel is called from Python. It compiles on its first call, runs without the GIL, and is cached
on disk. A subroutine is compiled into the kernels that call it, and stays a plain function for
Python. The "hot" kinds may allocate nothing. In return they skip the atomic counting of references
to arrays, which can cost more than a short loop.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import types

from .compiler import Kernel, register_subroutine

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    return cast(Function, Kernel(function, allocates=True))


def hot_kernel(function: Function) -> Function:
    return cast(Function, Kernel(function, allocates=False))


def subroutine(function: Function) -> Function:
    register_subroutine(function, lambda _: function, allocates=True)
    return function


def hot_subroutine(function: Function) -> Function:
    register_subroutine(function, lambda _: function)
    return function


def inlined(function: Function) -> Function:
    """A hot subroutine that is copied into its callers, as passing it arrays costs too much."""
    register_subroutine(function, lambda _: function, is_inlined=True)
    return function


def by_type(usual: Callable[..., Any], *cases: Any, allocates: bool = False) -> Callable[..., Any]:
    """A subroutine that depends on the type of its first argument.

    `cases` are a record's type and its function, and so on. Any other type gets `usual`. The choice
    is made while compiling, so a kernel holds only the function that it uses.
    """
    special = dict(zip(cases[::2], cases[1::2], strict=True))

    def either(first: Any, *others: Any) -> Any:
        return special.get(type(first), usual)(first, *others)

    def choose(first: types.Type) -> Callable[..., Any]:
        function = special.get(getattr(first, "instance_class", None), usual)
        return getattr(function, "py_func", function)  # A kernel has its source there.

    register_subroutine(either, choose, allocates=allocates, is_inlined=not allocates)
    return either
