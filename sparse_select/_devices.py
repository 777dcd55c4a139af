"""Which GPU an array is on. CuPy and torch are imported only once one of their arrays arrives."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from ._common.extras import import_extra


class Device(NamedTuple):
    """A GPU, and whether it is torch or CuPy that has the current stream and the memory."""

    number: int
    is_torchs: bool


def import_cupy() -> Any:
    return import_extra("cupy", "cuda13", "for CUDA 12, the extra is cuda12")


def is_on_gpu(value: Any) -> bool:
    if (cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray):
        return True
    return getattr(value, "is_cuda", None) is True


def on_host(value: Any) -> Any:
    """`value`, or a copy of it in host memory if it is on a GPU. A tensor loses its gradient."""
    if hasattr(value, "is_cuda"):
        return value.detach().cpu()
    return value.get() if is_on_gpu(value) else value


def _device_of(value: Any) -> Device | None:
    if not is_on_gpu(value):
        return device if isinstance(device := getattr(value, "_device", None), Device) else None
    is_tensor = hasattr(value, "is_cuda")
    return Device(value.device.index if is_tensor else value.device.id, is_tensor)


def common_device(values: Iterable[Any]) -> Device | None:
    """The GPU of those `values` that are arrays or `Points` on one."""
    devices = set(filter(None, map(_device_of, values)))
    if len({device.number for device in devices}) > 1:
        raise ValueError("the arrays of one call must all be on the same GPU")
    return max(devices, default=None)  # If torch has any of them, it has the stream.


def use_device(device: Device | None) -> AbstractContextManager[Any]:
    """Within the block, CuPy works on `device`."""
    if not device:
        return nullcontext()
    cupy = import_cupy()
    if not device.is_torchs:
        return cupy.cuda.Device(device.number)
    from ._backends.torch_streams import lent_to_cupy

    return lent_to_cupy(device.number)


def as_cupy(array: Any) -> Any:
    """A CuPy view of an array on a GPU. Call it with the array's device entered."""
    if not hasattr(array, "is_cuda"):
        return array
    from ._backends.torch_streams import shared_with_cupy

    return shared_with_cupy(array)
