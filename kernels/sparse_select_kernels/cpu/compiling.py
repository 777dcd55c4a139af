"""Shorten the wait while kernels compile, and say why there is one."""

import gc
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from numba.core import event

from .threads import thread_count


def _is_ours(compilation: Any) -> bool:
    return str(compilation.data["dispatcher"].py_func.__module__).startswith(__package__)


@cache
def _explain_wait() -> None:
    logging.getLogger("sparse_select").warning(
        "sparse-select is compiling kernels for this machine; later runs reuse them"
    )


class _Attendant(event.Listener):
    """Pauses the garbage collector, which would add a tenth to the compiler's time."""

    def __init__(self) -> None:
        self._was_collecting: list[bool] = []

    def on_start(self, compilation: Any) -> None:
        if _is_ours(compilation):
            _explain_wait()
            self._was_collecting.append(gc.isenabled())
            gc.disable()

    def on_end(self, compilation: Any) -> None:
        if _is_ours(compilation) and self._was_collecting.pop():
            gc.enable()


event.register("numba:compile", _Attendant())


class _Helper(event.Listener):
    def __init__(self, stages: tuple[str, ...]) -> None:
        self._stages = stages
        self.process: subprocess.Popen[bytes] | None = None

    def on_start(self, compilation: Any) -> None:
        if self.process or not _is_ours(compilation) or thread_count() == 1:
            return
        is_python = os.path.basename(sys.executable or "").lower().startswith("python")
        if not (is_python and compilation.data["dispatcher"].stats.cache_path):
            return
        with suppress(OSError):  # Where no process may start, this one compiles it all.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.rehearsal", *self._stages],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            )  # fmt: skip

    def on_end(self, compilation: Any) -> None:
        pass


@contextmanager
def compiling_ahead(*stages: str) -> Iterator[None]:
    """If a kernel is missing from the cache, have a second process put these later `stages` there.

    Numba compiles on one thread. The process ends with the block.
    """
    helper = _Helper(stages)
    try:
        with event.install_listener("numba:compile", helper):
            yield
    finally:
        if helper.process:
            helper.process.kill()
            helper.process.wait()
