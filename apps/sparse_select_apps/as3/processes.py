"""The processes that `torchrun` started, or this one alone."""

import atexit
import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import distributed, nn

_LONGEST_WAIT = timedelta(days=1)  # The others wait while the leader decodes a whole domain.


def _leave() -> None:
    gc.collect()  # A model that still held the group would keep its threads alive past the exit.
    distributed.destroy_process_group()


class Processes:
    """The leader alone writes files, in a work folder that every process can read."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.size, self.rank = device, int(os.environ.get("WORLD_SIZE", 1)), 0
        if self.size == 1:
            return
        if device.type == "cuda":
            self.device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
            torch.cuda.set_device(self.device)
        if not distributed.is_initialized():
            backend = "nccl" if device.type == "cuda" else "gloo"
            distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
            atexit.register(_leave)
        self.rank = distributed.get_rank()

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def from_leader(self, compute: Callable[[], Any]) -> Any:
        """What `compute` gives in the leader. The others wait for it."""
        shared = [compute() if self.leads else None]
        if self.size > 1:
            distributed.broadcast_object_list(shared)
        return shared[0]

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """The others enter once the leader has left, and find its files."""
        if not self.leads:
            self._barrier()
        yield
        if self.leads:
            self._barrier()

    def _barrier(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def synchronised(self, model: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(model) if self.size > 1 else model
