"""Compiled kernels on disk.

Numba's own cache needs a writable folder even to read, misses edits to a callee in another file,
and has an index that two processes can corrupt. Here each compiled kernel is one file, named by a
digest of all that decides its code. A file that cannot be read or written is compiled again.
"""

import hashlib
import os
import pickle
import secrets
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

_PACKAGE = Path(__file__).parents[2]
_BESIDE_PACKAGE = _PACKAGE / "__pycache__"
_PREFIX = "sparse-select-kernels-"
_STALE_SECONDS = 30 * 24 * 3600

unsaved: list[str] = []  # Kernels that this process compiled and could write nowhere.


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@cache
def folders() -> list[Path]:
    """Where this version of the kernels is cached. All are read; the first that allows, written."""
    sources = sorted([*_PACKAGE.glob("*.py"), *_PACKAGE.glob("cpu/**/*.py")])
    name = _PREFIX + _digest(b"".join(path.read_bytes() for path in sources))
    roots = numba.config.CACHE_DIR or _BESIDE_PACKAGE, user_cache_dir("numba")
    return [Path(root, name) for root in roots]


def _remove_other_versions(folder: Path) -> None:
    """Those beside the package are of no use. In a shared folder, other installations may live."""
    for other in folder.parent.glob(f"{_PREFIX}*"):
        is_old = time.time() - other.stat().st_mtime > _STALE_SECONDS
        if other != folder and (is_old or folder.parent == _BESIDE_PACKAGE):
            shutil.rmtree(other, ignore_errors=True)


def _write(path: Path, content: bytes) -> None:
    if not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_other_versions(path.parent)
    draft = path.with_suffix(f".{secrets.token_hex(4)}")
    try:
        draft.write_bytes(content)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


class KernelCache(NullCache):
    """A file holds a digest of the rest, and then Numba's pickle of the compiled kernel."""

    def __init__(self, function: Callable[..., Any], on_miss: Callable[[], None]) -> None:
        self._function, self._on_miss = function, on_miss

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        versions = sys.implementation.cache_tag, getattr(sys, "abiflags", ""), numba.__version__
        settings = codegen.magic_tuple(), numba.config.BOUNDSCHECK, int(numba.config.OPT)
        key = repr((self._function.__module__, list(map(str, signature)), versions, settings))
        name = f"{self._function.__name__}-{_digest(key.encode())}.kernel"
        return [folder / name for folder in folders()]

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        rtsys.initialize(context)  # Numba's `context.refresh()` would load its whole compiler too.
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError):
                digest, _, content = path.read_bytes().partition(b"\n")
                if digest == _digest(content).encode():
                    return CompileResult._rebuild(context, *pickle.loads(content))
        self._on_miss()
        return None

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        if result.library.has_dynamic_globals:  # Its addresses hold only in this process.
            return
        content = dumps(result._reduce())
        for path in self._paths(signature, result.codegen):
            with suppress(OSError):
                _write(path, _digest(content).encode() + b"\n" + content)
                return
        unsaved.append(self._function.__name__)
