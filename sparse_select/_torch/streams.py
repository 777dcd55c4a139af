"""Run CuPy on torch's current stream and in its memory, so that the two never race or compete."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cupy
import torch


class _CurrentStream:
    """Only recent versions of torch speak this protocol themselves."""

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, torch.cuda.current_stream().cuda_stream


def _allocate(size: int) -> Any:
    owner = torch.empty(max(size, 1), dtype=torch.uint8, device="cuda")
    memory = cupy.cuda.UnownedMemory(owner.data_ptr(), size, owner, owner.device.index)
    return cupy.cuda.MemoryPointer(memory, 0)


@contextmanager
def lent_to_cupy(number: int) -> Iterator[None]:
    with (
        torch.cuda.device(number),
        cupy.cuda.Device(number),
        cupy.cuda.Stream.from_external(_CurrentStream()),
        cupy.cuda.using_allocator(_allocate),
    ):
        yield
