"""The kernels as torch operators, which `torch.compile` treats as opaque. They share memory."""

from collections.abc import Callable
from typing import Any

import torch
from numpy.lib.array_utils import normalize_axis_index
from torch import Tensor

from sparse_select_kernels.records import Array

from .._devices import as_cupy, common_device, use_device
from . import arrays


def _array(tensor: Tensor) -> Array:
    return as_cupy(tensor) if tensor.is_cuda else tensor.numpy(force=True)


def _radii(radius: Tensor) -> Any:
    """A plain number passes its checks far sooner than an array."""
    return _array(radius) if radius.is_cuda or radius.ndim else radius.item()


def tree_of(parents: Tensor | None, name: str) -> Any:
    if parents is None:
        return name
    return parents.checked_tree if hasattr(parents, "checked_tree") else _array(parents.cpu())


def _blank(x: Tensor, *_: object) -> Tensor:
    return x.new_empty(x.shape)


def _projected(project: Callable[[Any, Any], Array], x: Tensor) -> Tensor:
    """Call `project(x, out)` on arrays, where `x` is."""
    if not x.is_cuda:
        return torch.from_numpy(project(_array(x), None))
    out = _blank(x)
    with use_device(common_device([x])):
        project(_array(x), _array(out))
    return out


def by_threshold_directly(x: Tensor, radius: Tensor, kind: int, axis: int) -> Tensor:
    return _projected(lambda x, out: arrays.by_threshold(kind, x, _radii(radius), axis, out), x)


def with_terms_directly(x: Tensor, radius: Tensor, terms: Tensor, kind: int, axis: int) -> Tensor:
    return _projected(
        lambda x, out: arrays.with_terms(kind, x, _radii(radius), _array(terms), axis, out), x
    )


def onto_l1inf_ball_directly(x: Tensor, radius: Tensor) -> Tensor:
    return _projected(lambda x, out: arrays.onto_l1inf_ball(x, _radii(radius), out), x)


def onto_max_heap_directly(x: Tensor, parents: Tensor | None, name: str, axis: int) -> Tensor:
    tree = tree_of(parents, name)
    return _projected(lambda x, out: arrays.onto_max_heap(x, tree, axis, out), x)


def _heap_blocks(z: Tensor, parents: Tensor | None, name: str) -> Tensor:
    """For each node along the last axis, the highest node of its pooled block."""
    labels, length = z.new_empty(z.shape, dtype=torch.int64), z.shape[-1]
    if labels.numel():
        with use_device(common_device([z])):
            values, out = (_array(tensor.contiguous().view(-1, length)) for tensor in (z, labels))
            arrays.label_heap_blocks(values, tree_of(parents, name), out)
    return labels


def _with_leading_batch(value: Tensor, dim: int | None, axes: int) -> Tensor:
    """Under `vmap`: the mapped axis first, before the `axes` that `value` broadcasts to."""
    if dim is None:
        return value
    value = value.movedim(dim, 0)
    return value.reshape(len(value), *[1] * (axes + 1 - value.ndim), *value.shape[1:])


def _operator(
    name: str, function: Callable[..., Tensor], blank: Callable[..., Tensor], *lost_axes: int | None
) -> Any:
    """Each tensor after `x` broadcasts to so many axes fewer than `x` has. None is for a tree."""
    operator = torch.library.custom_op(f"sparse_select::{name}", function, mutates_args=())
    has_axis = "axis" in function.__annotations__

    def mapped(info: Any, dims: Any, x: Tensor, *others: Any) -> tuple[Tensor, int]:
        x = x.expand(info.batch_size, *x.shape) if dims[0] is None else x.movedim(dims[0], 0)
        arguments, axes = list(others), x.ndim - 1
        for place, lost in enumerate(lost_axes):
            if lost is None and dims[place + 1] is not None:
                raise ValueError("vmap cannot map over trees; call once for each tree")
            if lost is not None:
                arguments[place] = _with_leading_batch(others[place], dims[place + 1], axes - lost)
        if axes < (lost_axes[0] or 1):
            raise ValueError(f"x has too few axes under vmap: {tuple(x.shape[1:])}")
        if has_axis:
            arguments[-1] = normalize_axis_index(arguments[-1], axes) + 1
        return operator(x, *arguments), 0

    operator.register_fake(blank)
    operator.register_vmap(mapped)
    return operator


by_threshold = _operator("by_threshold", by_threshold_directly, _blank, 1)
with_terms = _operator("with_terms", with_terms_directly, _blank, 1, 0)
onto_l1inf_ball = _operator("onto_l1inf_ball", onto_l1inf_ball_directly, _blank, 2)
onto_max_heap = _operator("onto_max_heap", onto_max_heap_directly, _blank, None)
heap_blocks = _operator(
    "heap_blocks", _heap_blocks, lambda z, *_: z.new_empty(z.shape, dtype=torch.int64), None
)
