"""Gradients of the projections, in `x` and in the radius or step, given that in the result `z`.

Each projection is piecewise linear, so they depend only on which entries moved, and how. Masks
are floats, as torch's boolean operations are several times slower on a CPU.
"""

import torch
from torch import Tensor


def _where_positive(mask: Tensor, gradient: Tensor) -> Tensor:
    """The gradient at an exact 0 is often infinite, as under a logarithm, and must not leak."""
    return torch.ops.aten.threshold_backward(gradient, mask, 0)


def _total(values: Tensor, axis: int) -> Tensor:
    return values.sum(axis, keepdim=True)


def simplex(gradient: Tensor, x: Tensor, z: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    inside, support = _where_positive(z, gradient), z.detach().sign()
    mean = _total(inside, axis) / _total(support, axis).clamp(min=1)
    return inside.addcmul(support, mean, value=-1), mean.squeeze(axis)


def l1_ball(gradient: Tensor, x: Tensor, z: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    signs, is_inside = z.detach().sign(), _total((x - z).detach().abs_(), axis) == 0
    support = signs.abs().add_(is_inside.to(z.dtype))
    kept = _where_positive(support, gradient)
    mean = torch.where(
        is_inside, 0, _total(kept * signs, axis) / _total(support, axis).clamp(min=1)
    )
    return kept.addcmul(signs, mean, value=-1), mean.squeeze(axis)


def capped_simplex(
    gradient: Tensor, x: Tensor, z: Tensor, upper: Tensor, axis: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Also the gradient in the caps, with the shape of `x`."""
    z, is_capped = z.detach(), z >= upper.to(z)
    in_x, mean = simplex(gradient, x, torch.where(is_capped, 0, z), axis)
    # A cap of 0 is met by any entry, but only holds back those above the threshold.
    threshold = torch.where(is_capped, -torch.inf, x - z).detach().amax(axis, keepdim=True)
    is_pressed = is_capped & ((z > 0) | (x > threshold))
    return in_x, mean, torch.where(is_pressed, gradient - mean.unsqueeze(axis), 0)


def weighted_l1_ball(
    gradient: Tensor, x: Tensor, z: Tensor, weights: Tensor, axis: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Also the gradient in the weights w, from `|z| = |x| - t w` and `w . |z| = radius`."""
    is_inside = _total((x - z).detach().abs(), axis) == 0
    signs, weights = torch.where(is_inside, 0, z.detach().sign()), weights.to(z)
    kept = torch.where(is_inside | (signs != 0) | (weights == 0), gradient, 0)
    rates = signs * weights
    squares = _total(rates * rates, axis)
    squares = torch.where(squares > 0, squares, 1)
    mean, t = _total(kept * rates, axis) / squares, _total((x - z) * rates, axis) / squares
    in_x = kept - mean * rates
    return in_x, mean.squeeze(axis), -signs * (t * in_x + mean * z)


class _Clipping:
    """The entries that were clipped, in slices that keep a positive level."""

    def __init__(self, gradient: Tensor, x: Tensor, z: Tensor, axis: int) -> None:
        self._gradient, self._signs = gradient, (x - z).detach().sign_()
        self._moved = self._signs.abs()
        count = _total(self._moved, axis)
        self.has_moved, self.is_zero = count > 0, _total(z.detach().abs(), axis) == 0
        self.rates = torch.where(self.has_moved & ~self.is_zero, 1 / count, 0)
        signed = _total(_where_positive(self._moved, gradient) * self._signs, axis)
        self.mean = torch.where(self.is_zero, 0, signed * self.rates)

    def in_x(self, in_level: Tensor, is_gone: Tensor) -> Tensor:
        is_free = (~is_gone).to(self._moved.dtype) - self._moved
        return _where_positive(is_free, self._gradient).addcmul(self._signs, in_level)


def clip(gradient: Tensor, x: Tensor, z: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    clipping = _Clipping(gradient, x, z, axis)
    return clipping.in_x(clipping.mean, clipping.is_zero), -clipping.mean.squeeze(axis)


def l1inf_ball(gradient: Tensor, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    rows = _Clipping(gradient, x, z, -1)
    rate, is_gone = _total(rows.rates, -2), rows.is_zero & rows.has_moved.any(-2, keepdim=True)
    shared = _total(rows.mean, -2) / torch.where(rate > 0, rate, 1)
    return rows.in_x(rows.mean - shared * rows.rates, is_gone), shared.squeeze((-2, -1))


def max_heap(gradient: Tensor, z: Tensor, blocks: Tensor) -> Tensor:
    """Average over each positive block along the last axis."""
    zeros = torch.zeros_like(z)
    sums = zeros.scatter_add(-1, blocks, gradient).gather(-1, blocks)
    sizes = zeros.scatter_add(-1, blocks, torch.ones_like(z)).gather(-1, blocks)
    return torch.where(z > 0, sums / sizes, 0)
