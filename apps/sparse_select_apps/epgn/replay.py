"""Replay a training step as a CUDA graph: its small kernels take longer to launch than to run."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class Replayer:
    """Keeps a graph for each step and shape of its inputs."""

    def __init__(self) -> None:
        self._graphs: dict[tuple[Any, ...], tuple[Any, list[Tensor], Tensor] | None] = {}

    def run(self, step: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        key = step.__name__, *(tensor.shape for tensor in inputs)
        if not inputs[0].is_cuda or key not in self._graphs:
            self._graphs[key] = None  # The first call makes the optimizer's state, so is not kept.
            return step(*inputs)
        with torch.cuda.device(inputs[0].device):
            graph, places, result = self._graphs[key] = self._graphs[key] or _captured(step, inputs)
            for place, tensor in zip(places, inputs, strict=True):
                place.copy_(tensor)
            graph.replay()
        return result.clone()


def _captured(
    step: Callable[..., Tensor], inputs: tuple[Tensor, ...]
) -> tuple[Any, list[Tensor], Tensor]:
    graph, places = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
    with torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
        return graph, places, step(*places)
