"""Run CuPy on torch's current stream and in its memory, so that the two never race or compete."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import cupy
import torch
from torch.utils.dlpack import to_dlpack


@lru_cache(maxsize=256)
def _stream(number: int, handle: int) -> Any:
    """Only recent versions of torch speak the stream protocol themselves."""
    return cupy.cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle)))


def _allocate(size: int) -> Any:
    number = cupy.cuda.runtime.getDevice()
    owner = torch.empty(max(size, 1), dtype=torch.uint8, device=torch.device("cuda", number))
    return cupy.cuda.MemoryPointer(
        cupy.cuda.UnownedMemory(owner.data_ptr(), size, owner, number), 0
    )


@contextmanager
def lent_to_cupy(number: int) -> Iterator[None]:
    handle = torch.cuda.current_stream(number).cuda_stream
    with cupy.cuda.Device(number), _stream(number, handle), cupy.cuda.using_allocator(_allocate):
        yield


def shared_with_cupy(tensor: torch.Tensor) -> Any:
    """As a bare capsule, because on one stream there is no order to agree on."""
    tensor = tensor.detach().resolve_neg()
    tensor = tensor.float() if tensor.element_size() < 4 else tensor  # CuPy may lack bfloat16.
    return cupy.from_dlpack(to_dlpack(tensor))
