"""The solvers on the GPU beside one CPU core. Each bound is recomputed in torch."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import cupy
import numpy as np
import torch

import sparse_select as ss
from sparse_select_kernels.cuda.solver import small

from ..instances import embeddings
from .timing import seconds_of

Line = dict[str, Any]
_ROWS_AT_ONCE = 1000


def cloud(kind: str, count: int, depth: int) -> torch.Tensor:
    rng = np.random.default_rng(2027)
    draw = {"embeddings": partial(embeddings, rng), "normal": lambda *shape: rng.normal(size=shape)}
    points = draw.get(kind, lambda *shape: rng.random(shape))(count, depth)
    return torch.tensor(points, dtype=torch.float32).cuda()


def assert_proves(solution: ss.Solution, blocks: Iterator[torch.Tensor], budget: int) -> None:
    prices = torch.tensor(solution.prices).cuda()
    gains = torch.cat([(prices - block).clamp_(min=0).sum(1) for block in blocks])
    bound = float(prices.sum() - gains.topk(budget).values.sum())
    assert abs(bound - solution.lower_bound) < 1e-7 * bound, (bound, solution.lower_bound)


def dense() -> Iterator[Line]:
    ss.set_num_threads(1)
    cases = [("embeddings", 20_000, 64, k) for k in (20, 100, 1000)]
    cases += [("normal", 20_000, 64, 100), ("square", 20_000, 2, 100), ("square", 2000, 2, 20)]
    for kind, count, depth, budget in cases:
        points = cloud(kind, count, depth).double()
        tensor = torch.cdist(points, points).float()
        costs, on_host = cupy.from_dlpack(tensor), tensor.cpu().numpy()
        ss.solve_budget(on_host[:500, :500], 10, tol=1e-9)  # Loads the kernels.
        first = seconds_of(partial(ss.solve_budget, costs, budget))[0]
        gpu, solution = seconds_of(partial(ss.solve_budget, costs, budget))
        cpu, expected = seconds_of(partial(ss.solve_budget, on_host, budget))
        assert solution.status == expected.status == "optimal"
        assert_proves(solution, tensor.split(_ROWS_AT_ONCE), budget)
        line = {
            "costs": f"{kind}, {count:,}",
            "budget": budget,
            "first call, s": first,
            "GPU, s": gpu,
        }
        yield line | {"one core, s": cpu, "ratio": cpu / gpu}
    ss.set_num_threads(None)


def batches() -> Iterator[Line]:
    ss.set_num_threads(1)
    costs = np.random.default_rng(2027).random((10_000, 8, 100))
    on_gpu, launch, times = cupy.asarray(costs), small._SOLVE, []

    def timed_launch(blocks: int, threads: int, *arguments: Any, **options: Any) -> None:
        uploaded = [cupy.asarray(a) if isinstance(a, np.ndarray) else a for a in arguments]
        times.append(seconds_of(partial(launch, blocks, threads, *uploaded, **options))[0])

    for name, solve in {
        "budget 3": partial(ss.solve_budget, budget=3),
        "penalty 3": partial(ss.solve_penalized, penalty=3.0),
        "penalty 1, 2-norm": partial(ss.solve_penalized, penalty=1.0, norm=2),
    }.items():
        solve(costs[:9])
        with patch.object(small, "_SOLVE", timed_launch):
            solve(on_gpu[:9])
            gpu, solutions = seconds_of(partial(solve, on_gpu))
        cpu, expected = seconds_of(partial(solve, costs))
        for ours, theirs in zip(solutions, expected, strict=True):
            assert ours.status == "optimal"
            assert ours.lower_bound <= theirs.objective * (1 + 1e-12)
        line = {"problem": name, "kernel, ms": 1e3 * times[-1], "whole call, s": gpu}
        yield line | {"one core, s": cpu, "ratio": cpu / gpu}
    ss.set_num_threads(None)


def points() -> Iterator[Line]:
    ss.select(ss.Points(cloud("embeddings", 5000, 128)), 20)
    for kind, count, depth, k in ("embeddings", 10**5, 64, 100), ("embeddings", 10**6, 128, 1000):
        tensor = cloud(kind, count, depth)
        seconds, selection = seconds_of(lambda: ss.select(ss.Points(tensor), k))  # noqa: B023
        exact = tensor.double()
        cost = float(torch.cdist(exact[selection.indices.tolist()], exact).amin(0).sum())
        assert abs(cost - selection.cost) < 1e-7 * cost
        if count <= 10**5:  # Beyond this, the check takes longer than the solve.
            blocks = (torch.cdist(block, exact) for block in exact.split(_ROWS_AT_ONCE))
            assert_proves(selection.relaxation, blocks, k)
        proofs = (p for p in selection.history if p.lower_bound >= 0.99 * p.objective)
        yield {
            "points": f"{kind}, {count:,} x {depth}",
            "k": f"{k:,}",
            "seconds to a proven 1%": next((proof.seconds for proof in proofs), "never"),
            "seconds": seconds,
            "proven gap": f"{selection.gap:.2%}",
        }
