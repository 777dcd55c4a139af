"""The operators joined to their gradients.

`register_autograd` does not work under `torch.func`, so each has an `autograd.Function`.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from sparse_select_kernels.constants import CLIP, L1_BALL, SIMPLEX

from .._tree import Tree, as_tree
from . import compiled_gradients
from . import torch_gradients as gradients
from . import torch_operators as operators

_GRADIENTS = {SIMPLEX: gradients.simplex, L1_BALL: gradients.l1_ball, CLIP: gradients.clip}
_CPU = torch.device("cpu")


def _is_eager(x: Tensor) -> bool:
    """Whether nothing traces or transforms this call, so that it may skip torch's dispatcher."""
    return (
        not torch.compiler.is_compiling()
        and type(x) in (Tensor, torch.nn.Parameter)
        and not (
            torch._C._are_functorch_transforms_active() or torch._C._len_torch_dispatch_stack()
        )
        and not torch._C._get_tracing_state()
        and torch.autograd.forward_ad._current_level < 0
    )


def _suits_kernels(gradient: Tensor, axis: int = -1) -> bool:
    """Elsewhere, and for second derivatives, torch's own operations do the backward pass."""
    return (
        _is_eager(gradient)
        and not (torch.is_grad_enabled() or torch._C._functorch.is_legacy_batchedtensor(gradient))
        and gradient.is_cpu
        and gradient.numel() > 0
        and axis in (-1, gradient.ndim - 1)
    )


def _in_argument(context: Any, place: int, gradient: Tensor, argument: Tensor) -> Tensor | None:
    """A plain number stays on the host, which must not wait for a gradient that nobody wants."""
    is_wanted = context.needs_input_grad[place]
    return gradient.sum_to_size(argument.shape).to(argument) if is_wanted else None


class _ByThreshold(torch.autograd.Function):
    generate_vmap_rule = True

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
        if _suits_kernels(gradient, context.axis):
            in_x, in_radius = compiled_gradients.by_threshold(context.kind, gradient, x, z)
        else:
            in_x, in_radius = _GRADIENTS[context.kind](gradient, x, z, context.axis)
        return in_x, _in_argument(context, 1, in_radius, radius), None, None


class _WithTerms(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, radius: Tensor, terms: Tensor, kind: int, axis: int) -> Tensor:
        return operators.with_terms(x, radius, terms, kind, axis)

    @staticmethod
    def setup_context(context: Any, inputs: Any, z: Tensor) -> None:
        x, radius, terms, context.kind, context.axis = inputs
        context.save_for_backward(x, radius, terms, z)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, radius, terms, z = context.saved_tensors
        if _suits_kernels(gradient, context.axis) and not context.needs_input_grad[2]:
            in_x, in_radius = compiled_gradients.by_threshold(context.kind, gradient, x, z, terms)
            return in_x, _in_argument(context, 1, in_radius, radius), None, None, None
        formula = (
            gradients.capped_simplex if context.kind == SIMPLEX else gradients.weighted_l1_ball
        )
        in_x, in_radius, in_terms = formula(gradient, x, z, terms, context.axis)
        in_others = (
            _in_argument(context, 1, in_radius, radius),
            _in_argument(context, 2, in_terms, terms),
        )
        return in_x, *in_others, None, None


class _OntoL1infBall(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, radius: Tensor) -> Tensor:
        return operators.onto_l1inf_ball(x, radius)

    @staticmethod
    def setup_context(context: Any, inputs: Any, z: Tensor) -> None:
        context.save_for_backward(*inputs, z)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None]:
        x, radius, z = context.saved_tensors
        source = compiled_gradients if _suits_kernels(gradient) else gradients
        in_x, in_radius = source.l1inf_ball(gradient, x, z)
        return in_x, _in_argument(context, 1, in_radius, radius)


class _OntoMaxHeap(torch.autograd.Function):
    generate_vmap_rule = True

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
        if _suits_kernels(gradient, axis):
            tree = as_tree(operators.tree_of(parents, context.name), z.shape[-1])
            return compiled_gradients.max_heap(gradient, z, tree), None, None, None
        z = z.detach().movedim(axis, -1)
        blocks = operators.heap_blocks(z, parents, context.name)
        in_x = gradients.max_heap(gradient.movedim(axis, -1), z, blocks)
        return in_x.movedim(-1, axis), None, None, None


def _callable(function: Any, directly: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`function.apply`, without the overhead that dwarfs a small projection in eager mode."""

    class Eager(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, *inputs: Any) -> Tensor:
            z = directly(*inputs)
            function.setup_context(context, inputs, z)
            return z

        backward = staticmethod(function.backward)

    def call(x: Tensor, *others: Any) -> Tensor:
        return Eager.apply(x, *others) if _is_eager(x) else function.apply(x, *others)

    return call


_by_threshold = _callable(_ByThreshold, operators.by_threshold_directly)
_with_terms = _callable(_WithTerms, operators.with_terms_directly)
_onto_l1inf_ball = _callable(_OntoL1infBall, operators.onto_l1inf_ball_directly)
_onto_max_heap = _callable(_OntoMaxHeap, operators.onto_max_heap_directly)


def by_threshold(kind: int, x: Tensor, radius: Any, axis: int, out: Any) -> Tensor:
    return _project(_by_threshold, x, out, _argument(radius, x), kind, axis)


def with_terms(kind: int, x: Tensor, radius: Any, terms: Any, axis: int, out: Any) -> Tensor:
    return _project(_with_terms, x, out, _argument(radius, x), _argument(terms, x), kind, axis)


def onto_l1inf_ball(x: Tensor, radius: Any, out: Any) -> Tensor:
    return _project(_onto_l1inf_ball, x, out, _argument(radius, x))


def onto_max_heap(x: Tensor, tree: Any, axis: int, out: Any) -> Tensor:
    if isinstance(tree, str):
        return _project(_onto_max_heap, x, out, None, tree, axis)
    parents = torch.as_tensor(tree._parents if isinstance(tree, Tree) else tree, device="cpu")
    if isinstance(tree, Tree) and _is_eager(x):
        parents.checked_tree = tree  # An operator takes only tensors, so it goes along on one.
    return _project(_onto_max_heap, x, out, parents, "", axis)


def _argument(value: Any, x: Tensor) -> Tensor:
    if isinstance(value, Tensor):
        return value.double().to(x.device if value.is_cuda else "cpu")
    if type(value) is float:
        return torch.scalar_tensor(value, dtype=torch.float64, device=_CPU)
    return torch.tensor(value, dtype=torch.float64, device=_CPU)


def _project(function: Callable[..., Tensor], x: Tensor, out: Any, *arguments: Any) -> Tensor:
    if not (x.is_cpu or x.is_cuda) or x.is_complex():
        raise TypeError(f"x must be a real tensor on the CPU or CUDA, not {x.dtype} on {x.device}")
    dtype = x.dtype if x.is_floating_point() else torch.float64
    if x.dtype in (torch.float32, torch.float64):
        z = function(x, *arguments)
    else:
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
