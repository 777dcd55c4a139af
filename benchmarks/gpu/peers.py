"""Other ways to find the thresholds of rows on a GPU. Each takes and returns a tensor."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor


def _by_sorting(x: Tensor, radius: float) -> Tensor:
    ranks = torch.arange(1, x.shape[-1] + 1, device=x.device)
    sums = x.sort(descending=True).values.cumsum(-1)
    return (x - ((sums - radius) / ranks).amax(-1, keepdim=True)).clamp(min=0)


def _newton_step(x: Tensor, threshold: Tensor, radius: Tensor) -> Tensor:
    excess = (x - threshold).clamp(min=0).sum(-1, keepdim=True)
    return threshold + (excess - radius) / (x >= threshold).sum(-1, keepdim=True)


def _first_threshold(x: Tensor, radius: Tensor) -> Tensor:
    spread_evenly = x.mean(-1, keepdim=True) - radius / x.shape[-1]
    return torch.maximum(x.amax(-1, keepdim=True) - radius, spread_evenly)


def _newton_loop(x: Tensor, radius: float, tolerance: float) -> Callable[[], Tensor]:
    """Compiled steps, until no row moves. It suits any input, as ours does."""
    wanted, compiled = x.new_tensor(radius), partial(torch.compile, dynamic=False, fullgraph=True)
    start, finish = compiled(_first_threshold), compiled(lambda x, at: (x - at).clamp(min=0))

    @compiled
    def step(x: Tensor, threshold: Tensor) -> tuple[Tensor, Tensor]:
        following = _newton_step(x, threshold, wanted)
        return following, (following - threshold).max() > tolerance

    def run() -> Tensor:
        threshold, is_moving = start(x, wanted), True
        while is_moving:
            threshold, is_moving = step(x, threshold)
        return finish(x, threshold)

    return run


def _by_newton(x: Tensor, radius: Tensor, steps: int) -> Tensor:
    threshold = _first_threshold(x, radius)
    for _ in range(steps):
        threshold = _newton_step(x, threshold, radius)
    return (x - threshold).clamp(min=0)


def _unrolled_newton(x: Tensor, radius: float, tolerance: float) -> Callable[[], Tensor]:
    """Unrolled for this shape, to the fewest steps that this very input needs, and no test."""
    exact, wanted = _by_sorting(x.double(), radius), x.new_tensor(radius)
    steps = next(
        n for n in range(1, 40) if (_by_newton(x, wanted, n) - exact).abs().max() < tolerance
    )
    compiled = torch.compile(_by_newton, dynamic=False, fullgraph=True)
    return lambda: compiled(x, wanted, steps)


@cache
def _optax_simplex() -> Callable:
    import jax
    import optax

    return jax.jit(jax.vmap(optax.projections.projection_simplex, (0, None)))


def simplex_peers(x: Tensor, radius: float, tolerance: float) -> dict[str, Callable[[], object]]:
    import jax

    torch.compiler.reset()
    shared = jax.dlpack.from_dlpack(x)
    return {
        "torch sort": lambda: _by_sorting(x, radius),
        "Newton loop": _newton_loop(x, radius, tolerance),
        "Newton unrolled": _unrolled_newton(x, radius, tolerance),
        "optax": lambda: _optax_simplex()(shared, radius).block_until_ready(),
    }
