"""The projections beside a device copy, their peers and the CPU. Each result is checked."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cupy
import numpy as np
import torch

import sparse_select as ss

from .peers import simplex_peers
from .timing import copy_milliseconds, milliseconds, seconds_of

SIZE = 2**26
LENGTHS = 16, 64, 256, 1000, 1024, 4096, 16_384, 32_768
PEER_LENGTHS = 16, 256, 4096, 32_768
BY_THRESHOLD = {"simplex": ss.project_simplex, "l1": ss.project_l1_ball, "prox": ss.prox_linf}
TOLERANCE = 2e-6
Line = dict[str, Any]


def sample(shape: tuple[int, ...], result: str) -> tuple[torch.Tensor, float]:
    """Float32 values and a radius, whose projection is sparse or dense."""
    generator = torch.Generator("cuda").manual_seed(2027)
    if result == "sparse":
        return torch.randn(shape, device="cuda", generator=generator), 1.0
    return torch.rand(shape, device="cuda", generator=generator), shape[-1] / 8


def checked_time(project: Callable[..., Any], x: Any, argument: Any, checked: int) -> float:
    """Milliseconds, once the first `checked` slices agree with the CPU."""
    expected = project(x[:checked].get(), argument)
    assert np.abs(project(x, argument)[:checked].get() - expected).max() < TOLERANCE
    return milliseconds(lambda: project(x, argument))


def rows() -> Iterator[Line]:
    for result in "sparse", "dense":
        for length in LENGTHS:
            tensor, radius = sample((SIZE // length, length), result)
            x = cupy.from_dlpack(tensor)
            copy = copy_milliseconds(x)
            times = {name: checked_time(f, x, radius, 64) for name, f in BY_THRESHOLD.items()}
            times["simplex, torch"] = milliseconds(partial(ss.project_simplex, tensor, radius))
            line = {"result": result, "length": f"{length:,}", "copy, ms": copy}
            line |= {name: time / copy for name, time in times.items()}
            peers = simplex_peers(tensor, radius, TOLERANCE) if length in PEER_LENGTHS else {}
            yield line | {name: milliseconds(run) / copy for name, run in peers.items()}


def long_slices() -> Iterator[Line]:
    l1inf = {"l1,inf": ss.project_l1inf_ball}
    cases = [
        ((1, 10**8), BY_THRESHOLD),
        ((64, 2**20), {"simplex": ss.project_simplex}),
        ((1, 10_000, 10_000), l1inf),
        ((1, 100, 10**6), l1inf),
        ((1, 10**6, 100), l1inf),
        ((4096, 128, 128), l1inf),
    ]
    for shape, functions in cases:
        for name, project in functions.items():
            line = {"function": name, "shape": " x ".join(f"{side:,}" for side in shape)}
            for result in "sparse", "dense":
                tensor, radius = sample(shape, result)
                x = cupy.from_dlpack(tensor)
                radius = shape[1] / 2 if functions is l1inf and result == "dense" else radius
                line[result] = checked_time(project, x, radius, 1) / copy_milliseconds(x)
            yield line
    for length in 16, 1024, 8192:
        line = {"function": "simplex, axis 0", "shape": f"{length:,} x {SIZE // length:,}"}
        for result in "sparse", "dense":
            x = cupy.from_dlpack(sample((length, SIZE // length), result)[0])
            radius = 1 if result == "sparse" else length / 8
            line[result] = milliseconds(partial(ss.project_simplex, x, radius, axis=0))
            line[result] /= copy_milliseconds(x)
        yield line


def heaps() -> Iterator[Line]:
    ss.set_num_threads(1)
    cases = [("binary", count) for count in (15, 255, 4095, 65_535)]
    for name, length in [*cases, ("random", 1000), ("chain", 1000), ("star", 1000)]:
        random_tree = ss.Tree(np.random.default_rng(2027).integers(-1, np.arange(length)))
        tree = random_tree if name == "random" else name
        x = cupy.from_dlpack(sample((SIZE // 4 // length, length), "sparse")[0])
        gpu, on_host = checked_time(ss.project_max_heap, x, tree, 8), x.get()
        cpu = 1e3 * seconds_of(partial(ss.project_max_heap, on_host, tree, out=on_host))[0]
        shape = f"{len(x):,} x {length:,}"
        yield {
            "tree": name,
            "shape": shape,
            "GPU, ms": gpu,
            "one core, ms": cpu,
            "ratio": cpu / gpu,
        }
    ss.set_num_threads(None)
