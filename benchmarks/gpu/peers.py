"""Other ways to find the thresholds of rows on a GPU. Each takes and returns a tensor."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor


def _by_sorting(x: Tensor, radius: float) -> Tensor:
    ranks = torch.arange(1, x.shape[-1] + 1, device=x.device)
    sums = x.sort(descending=True).values.cumsum(-1)
    return (x - ((sums - radius) / ranks).amax(-1, keepdim=True)).clamp(min=0)


def _newton_step(x: Tensor, threshold: Tensor, radius: Tensor) -> Tensor:
    excess = (x - threshold).clamp(min=0).sum(-1, keepdim=True)
    return threshold + (excess - radius) / (x >= threshold).sum(-1, keepdim=True)


def _by_newton(x: Tensor, radius: Tensor, steps: int) -> Tensor:
    spread_evenly = x.mean(-1, keepdim=True) - radius / x.shape[-1]
    threshold = torch.maximum(x.amax(-1, keepdim=True) - radius, spread_evenly)
    for _ in range(steps):
        threshold = _newton_step(x, threshold, radius)
    return (x - threshold).clamp(min=0)


def _compiled_newton(x: Tensor, radius: float, tolerance: float) -> Callable[[], Tensor]:
    """Unrolled for this shape, to the fewest steps that this very input needs, and no test."""
    exact, wanted = _by_sorting(x.double(), radius), x.new_tensor(radius)
    steps = next(
        n for n in range(1, 40) if (_by_newton(x, wanted, n) - exact).abs().max() < tolerance
    )
    torch.compiler.reset()
    compiled = torch.compile(_by_newton, dynamic=False, fullgraph=True)
    return lambda: compiled(x, wanted, steps)


@cache
def _optax_simplex() -> Callable:
    import jax
    import optax

    return jax.jit(jax.vmap(optax.projections.projection_simplex, (0, None)))


def simplex_peers(x: Tensor, radius: float, tolerance: float) -> dict[str, Callable[[], object]]:
    import jax

    shared = jax.dlpack.from_dlpack(x)
    return {
        "torch sort": lambda: _by_sorting(x, radius),
        "compiled Newton": _compiled_newton(x, radius, tolerance),
        "optax": lambda: _optax_simplex()(shared, radius).block_until_ready(),
    }
