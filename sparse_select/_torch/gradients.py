"""Gradients of the projections, in `x` and in the radius or step, given that in the result `z`.

Each projection is piecewise linear, so they depend only on which entries moved, and how.
"""

import torch
from torch import Tensor


def _signed_mean(gradient: Tensor, signs: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The mean of `signs * gradient` where the signs are not 0, and how many those are."""
    count = signs.abs().sum(axis, keepdim=True)
    return torch.where(signs != 0, signs * gradient, 0).sum(axis, keepdim=True) / count.clamp(
        min=1
    ), count


def simplex(gradient: Tensor, x: Tensor, z: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    # The gradient at an exact 0 is often infinite, as under a logarithm, and must not leak.
    inside = torch.ops.aten.threshold_backward(gradient, z, 0)
    support = z.detach().sign()
    mean = inside.sum(axis, keepdim=True) / support.sum(axis, keepdim=True).clamp(min=1)
    return inside.addcmul_(support, mean, value=-1), mean.squeeze(axis)


def l1_ball(gradient: Tensor, x: Tensor, z: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    signs, is_inside = z.detach().sign(), (z == x).all(axis, keepdim=True)
    mean = torch.where(is_inside, 0, _signed_mean(gradient, signs, axis)[0])
    return torch.where(is_inside | (signs != 0), gradient - signs * mean, 0), mean.squeeze(axis)


def _clipped(gradient: Tensor, x: Tensor, z: Tensor, axis: int) -> tuple[Tensor, ...]:
    """The clipped entries' signs, their signed mean gradient and their count."""
    signs = torch.where(z != x, z.detach().sign(), 0)
    return signs, *_signed_mean(gradient, signs, axis)


def clip(gradient: Tensor, x: Tensor, z: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    signs, mean, _ = _clipped(gradient, x, z, axis)
    is_gone = (z == 0).all(axis, keepdim=True)
    return torch.where((signs != 0) | is_gone, signs * mean, gradient), -mean.squeeze(axis)


def l1inf_ball(gradient: Tensor, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    signs, mean, count = _clipped(gradient, x, z, -1)
    is_outside = (z != x).any(-1, keepdim=True).any(-2, keepdim=True)
    is_gone = (z == 0).all(-1, keepdim=True) & is_outside
    rates = torch.where(count > 0, 1 / count.clamp(min=1), 0)
    rate = rates.sum(-2, keepdim=True)
    shared = mean.sum(-2, keepdim=True) / torch.where(rate > 0, rate, 1)
    moved = signs * (mean - shared * rates)
    return torch.where((signs != 0) | is_gone, moved, gradient), shared.squeeze((-2, -1))


def max_heap(gradient: Tensor, z: Tensor, blocks: Tensor) -> Tensor:
    """Average over each positive block along the last axis."""
    zeros = torch.zeros_like(z)
    sums = zeros.scatter_add(-1, blocks, gradient).gather(-1, blocks)
    sizes = zeros.scatter_add(-1, blocks, torch.ones_like(z)).gather(-1, blocks)
    return torch.where(z > 0, sums / sizes, 0)
