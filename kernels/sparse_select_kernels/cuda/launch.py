"""The one launcher of kernels. It checks types and strides, which CuPy does not."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import cupy
import numpy as np

from ..records import Array
from . import source
from .tuning import BLOCK

Value = TypeVar("Value")
Convert = Callable[[Any, list[Any]], Any]

_DTYPES = {
    "bool": np.dtype(bool),
    "int": np.dtype(np.int32),
    "unsigned": np.dtype(np.uint32),
    "Index": np.dtype(np.int64),
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def processors() -> int:
    return _processors(cupy.cuda.runtime.getDevice())


@cache
def _processors(device: int) -> int:
    return cupy.cuda.Device(device).attributes["MultiProcessorCount"]


def blocks_for(threads: int, block: int = BLOCK) -> int:
    return -(-threads // block)


def power_of_two(least: float) -> int:
    return 1 << max(int(np.ceil(least)) - 1, 0).bit_length()


def fetched(value: Value) -> Value:
    """A device array, or a named tuple that holds some, on the host."""
    if isinstance(value, tuple):
        return type(value)(*map(fetched, value))
    return value.get() if isinstance(value, cupy.ndarray) else value


class Kernel:
    """A `__global__` function, compiled on its first launch with each set of template arguments.

    A pointer takes a device array or None; if it is const, a NumPy array too, which is uploaded. A
    pointer to a struct takes a count, and gets that much scratch. A struct takes a tuple,
    whose names are checked if it has any.
    """

    def __init__(self, file: str, name: str, *, cooperative: bool = False) -> None:
        self._file, self._name, self._cooperative = file, name, cooperative
        self._compiled: dict[tuple[Any, ...], tuple[Any, list[Convert]]] = {}

    def __call__(
        self, blocks: int, threads: int, *arguments: Any, of: tuple[Any, ...] = (), shared: int = 0
    ) -> None:
        """Launch the instance `of` these template arguments, with `shared` bytes for each block."""
        if not blocks:
            return
        if (key := (cupy.cuda.runtime.getDevice(), *of)) not in self._compiled:
            self._compiled[key] = self._compile(of)
        function, converts = self._compiled[key]
        held: list[Any] = []  # Uploads and scratch, which must outlive the launch.
        values = [convert(value, held) for convert, value in zip(converts, arguments, strict=True)]
        function((int(blocks),), (threads,), tuple(values), shared_mem=shared)

    def _compile(self, of: tuple[Any, ...]) -> tuple[Any, list[Convert]]:
        signature = source.signatures(self._file)[self._name]
        words = [_NAMES[word] if isinstance(word, np.dtype) else str(word).lower() for word in of]
        name = f"{self._name}<{', '.join(words)}>" if words else self._name
        module = cupy.RawModule(
            code=source.text(self._file),
            options=source.OPTIONS,
            name_expressions=[name],
            enable_cooperative_groups=self._cooperative,
        )
        types = dict(zip(signature.template, words, strict=True))
        return module.get_function(name), [self._converter(p, types) for p in signature.parameters]

    def _converter(self, parameter: source.Parameter, types: dict[str, str]) -> Convert:
        dtype = _DTYPES.get(types.get(parameter.kind, parameter.kind))
        if dtype is not None:
            if parameter.is_pointer:
                return lambda array, held: self._address(parameter, dtype, array, held)
            return lambda value, _: dtype.type(value)
        fields = source.fields(self._file, parameter.kind)
        if parameter.is_pointer:
            return lambda count, _: cupy.empty(count * len(fields))
        converts = [self._converter(field, types) for field in fields]
        record = np.dtype(
            [(f.name, "u8" if f.is_pointer else _DTYPES[f.kind]) for f in fields], align=True
        )

        def packed(values: tuple[Any, ...], held: list[Any]) -> Array:
            if getattr(values, "_fields", record.names) != record.names:
                raise TypeError(f"{self._name} needs the fields {record.names} in {parameter.name}")
            pairs = zip(converts, values, strict=True)
            return np.array([tuple(convert(value, held) for convert, value in pairs)], record)

        return packed

    def _address(
        self, parameter: source.Parameter, dtype: np.dtype[Any], array: Any, held: list[Any]
    ) -> np.uint64:
        if array is None:
            return np.uint64(0)
        if parameter.is_const and isinstance(array, np.ndarray):
            held.append(array := cupy.asarray(array, order="C"))
        if array.dtype != dtype or not array.flags.c_contiguous:
            raise TypeError(f"{self._name} needs a C-ordered {dtype} array for {parameter.name}")
        return np.uint64(array.data.ptr)
