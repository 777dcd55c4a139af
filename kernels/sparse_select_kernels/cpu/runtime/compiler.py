"""Where Numba's compiler is driven through its private API, as pyproject.toml's bounds allow.

With Numba's own decorators, a subroutine is optimised and turned into machine code once by itself
and again in each caller, and is compiled anew for each caller's options and constants. Here it is
typed once, and optimised only inside kernels. That shortens the first call by a third.
"""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from numba import config, types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.imputils import lower_builtin
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global

from . import clock
from .cache import KernelCache
from .interrupts import allowing_interrupts, holding_interrupts

Types = tuple[types.Type, ...]

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# They serve closures, array expressions and with-blocks, which kernels do not use.
_UNUSED_PASSES = "inline_closure_likes", "nopython_rewrites", "with_lifting"


@cache
def _explain_wait() -> None:
    logging.getLogger("sparse_select").warning(
        "sparse-select is compiling kernels for this machine; later runs reuse them"
    )


@contextmanager
def _compiling() -> Iterator[None]:
    """Two settings of the whole process change, for as long as we hold Numba's compiler."""
    with global_compiler_lock, allowing_interrupts():
        was_collecting, was_disabled = gc.isenabled(), config.DISABLE_JIT
        gc.disable()  # Collecting would add a tenth to the time.
        config.DISABLE_JIT = False  # Explicit vectors have no meaning in plain Python.
        try:
            yield
        finally:
            config.DISABLE_JIT = was_disabled
            if was_collecting:
                gc.enable()


def _without_constants(arguments: Types) -> Types:
    """Numba gives each constant a type of its own, and would compile a copy for it."""
    return tuple(map(types.unliteral, arguments))


class _Flags(compiler.Flags):
    """Numba looks up each builtin's code by the caller's flags, and compares them slowly.

    Ours differ in only one way that matters there.
    """

    __slots__ = ()

    def __hash__(self) -> int:
        return hash(self.nrt)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags) and self.nrt == other.nrt


class _KernelCode(JITCodeLibrary):
    """LLVM's optimiser runs once. It need not vectorise: our hot loops have explicit vectors."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager(opt=2, loop_vectorize=False)
        passes.run(self._final_module, builder)

    def _finalize_final_module(self) -> None:
        with holding_interrupts():  # LLVM calls back into Python here, and would lose an exception.
            super()._finalize_final_module()


class _SubroutineCode(_KernelCode):
    """Code that only runs as part of the kernels that it is linked into."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Pipeline(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> compiler.CompileResult:
        state = self.state
        state.flags = _Flags(state.flags)
        code = _SubroutineCode if state.flags.no_compile else _KernelCode
        state.library = code(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        result = super().compile_extra(function)
        return result._replace(type_annotation=None, metadata=None)  # They hold all of Numba's IR.

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _UNUSED_PASSES]
        pipeline.finalize()
        return [pipeline]


class Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        options = _OPTIONS | {"nogil": True, "_nrt": allocates}
        super().__init__(function, targetoptions=options, pipeline_class=_Pipeline)
        self._cache = KernelCache(function, on_miss=_explain_wait)

    def compile(self, signature: Any) -> Any:
        with _compiling():
            started, misses = clock.now(), self._cache_misses.total()
            entry_point = super().compile(signature)
            if self._cache_misses.total() > misses:
                clock.skip_time_since(started)
            return entry_point

    def get_call_template(self, arguments: Types, keywords: dict[str, types.Type]) -> Any:
        return super().get_call_template(_without_constants(arguments), keywords)


@cache
def _compiled(
    function: Callable[..., Any], arguments: Types, allocates: bool, is_inlined: bool
) -> compiler.CompileResult:
    options = {"_nrt": allocates, "forceinline": is_inlined, "no_cpython_wrapper": True}
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), _OPTIONS | options)
    flags.no_compile = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(
        typing, target, function, arguments, None, flags, {}, pipeline_class=_Pipeline
    )


def register_subroutine(
    name: Callable[..., Any],
    choose: Callable[[types.Type], Callable[..., Any]],
    *,
    allocates: bool = False,
    is_inlined: bool = False,
) -> None:
    """In kernels, let a call of `name` run `choose(the type of its first argument)`."""

    def compiled(arguments: Types) -> compiler.CompileResult:
        plain = _without_constants(arguments)
        return _compiled(choose(plain[0]), plain, allocates, is_inlined)

    class Typing(AbstractTemplate):
        key = name

        def generic(self, arguments: Types, keywords: dict[str, types.Type]) -> Any:
            return compiled(arguments).signature

    infer_global(name, types.Function(Typing))

    @lower_builtin(name, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)
