"""The operators joined to their gradients.

`register_autograd` does not work under `torch.func`, so each has an `autograd.Function`.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from sparse_select_kernels.constants import CLIP, L1_BALL, SIMPLEX

from .._tree import Tree
from . import torch_gradients as gradients
from . import torch_operators as operators

_GRADIENTS = {SIMPLEX: gradients.simplex, L1_BALL: gradients.l1_ball, CLIP: gradients.clip}


def _in_radius(context: Any, gradient: Tensor, radius: Tensor) -> Tensor | None:
    """A plain number stays on the host, which must not wait for a gradient that nobody wants."""
    return gradient.sum_to_size(radius.shape).to(radius) if context.needs_input_grad[1] else None


class _ByThreshold(torch.autograd.Function):
    @staticmethod
    def forward(x: Tensor, radius: Tensor, kind: int, axis: int) -> Tensor:
        return operators.by_threshold(x, radius, kind, axis)

    @staticmethod
    def setup_context(context: Any, inputs: Any, z: Tensor) -> None:
        x, radius, context.kind, context.axis = inputs
        context.save_for_backward(z if context.kind == SIMPLEX else x, radius, z)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, radius, z = context.saved_tensors
        in_x, in_radius = _GRADIENTS[context.kind](gradient, x, z, context.axis)
        return in_x, _in_radius(context, in_radius, radius), None, None


class _OntoL1infBall(torch.autograd.Function):
    @staticmethod
    def forward(x: Tensor, radius: Tensor) -> Tensor:
        return operators.onto_l1inf_ball(x, radius)

    @staticmethod
    def setup_context(context: Any, inputs: Any, z: Tensor) -> None:
        context.save_for_backward(*inputs, z)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None]:
        x, radius, z = context.saved_tensors
        in_x, in_radius = gradients.l1inf_ball(gradient, x, z)
        return in_x, _in_radius(context, in_radius, radius)


class _OntoMaxHeap(torch.autograd.Function):
    @staticmethod
    def forward(x: Tensor, parents: Tensor | None, name: str, axis: int) -> Tensor:
        return operators.onto_max_heap(x, parents, name, axis)

    @staticmethod
    def setup_context(context: Any, inputs: Any, z: Tensor) -> None:
        _, parents, context.name, context.axis = inputs
        context.save_for_backward(parents, z)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (parents, z), axis = context.saved_tensors, context.axis
        z = z.detach().movedim(axis, -1)
        blocks = operators.heap_blocks(z, parents, context.name)
        in_x = gradients.max_heap(gradient.movedim(axis, -1), z, blocks)
        return in_x.movedim(-1, axis), None, None, None


def by_threshold(kind: int, x: Tensor, radius: Any, axis: int, out: Any) -> Tensor:
    return _project(_ByThreshold.apply, x, out, _radius(radius, x), kind, axis)


def onto_l1inf_ball(x: Tensor, radius: Any, out: Any) -> Tensor:
    return _project(_OntoL1infBall.apply, x, out, _radius(radius, x))


def onto_max_heap(x: Tensor, tree: Any, axis: int, out: Any) -> Tensor:
    if isinstance(tree, str):
        return _project(_OntoMaxHeap.apply, x, out, None, tree, axis)
    parents = tree._parents if isinstance(tree, Tree) else tree
    return _project(_OntoMaxHeap.apply, x, out, torch.as_tensor(parents, device="cpu"), "", axis)


def _radius(radius: Any, x: Tensor) -> Tensor:
    if isinstance(radius, Tensor):
        return radius.double().to(x.device if radius.is_cuda else "cpu")
    return torch.tensor(radius, dtype=torch.float64, device="cpu")


def _project(function: Callable[..., Tensor], x: Tensor, out: Any, *arguments: Any) -> Tensor:
    if x.device.type not in ("cpu", "cuda") or x.is_complex():
        raise TypeError(f"x must be a real tensor on the CPU or CUDA, not {x.dtype} on {x.device}")
    dtype = x.dtype if x.is_floating_point() else torch.float64
    z = function(x.to(torch.promote_types(dtype, torch.float32)), *arguments).to(dtype)
    if out is None:
        return z
    if not isinstance(out, Tensor) or out.dtype != dtype:
        raise TypeError(f"out must be a tensor with the result's dtype, {dtype}")
    if out.shape != x.shape:
        raise ValueError(f"out must have the shape of x, {tuple(x.shape)}, not {tuple(out.shape)}")
    if z.requires_grad:
        raise ValueError("out cannot carry a gradient; leave it out, or use torch.no_grad()")
    return out.copy_(z)
