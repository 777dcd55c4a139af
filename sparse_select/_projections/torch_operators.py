"""The kernels as torch operators, which `torch.compile` treats as opaque. They share memory."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from sparse_select_kernels.records import Array

from .._devices import as_cupy, common_device, use_device
from . import arrays


def _array(tensor: Tensor) -> Array:
    return as_cupy(tensor) if tensor.is_cuda else tensor.detach().resolve_neg().numpy()


def _radii(radius: Tensor) -> Any:
    """A plain number passes its checks far sooner than an array."""
    return _array(radius) if radius.is_cuda or radius.ndim else radius.item()


def _tree(parents: Tensor | None, name: str) -> Any:
    return name if parents is None else _array(parents.cpu())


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


@torch.library.custom_op("sparse_select::by_threshold", mutates_args=())
def by_threshold(x: Tensor, radius: Tensor, kind: int, axis: int) -> Tensor:
    return _projected(lambda x, out: arrays.by_threshold(kind, x, _radii(radius), axis, out), x)


@torch.library.custom_op("sparse_select::onto_l1inf_ball", mutates_args=())
def onto_l1inf_ball(x: Tensor, radius: Tensor) -> Tensor:
    return _projected(lambda x, out: arrays.onto_l1inf_ball(x, _radii(radius), out), x)


@torch.library.custom_op("sparse_select::onto_max_heap", mutates_args=())
def onto_max_heap(x: Tensor, parents: Tensor | None, name: str, axis: int) -> Tensor:
    tree = _tree(parents, name)
    return _projected(lambda x, out: arrays.onto_max_heap(x, tree, axis, out), x)


@torch.library.custom_op("sparse_select::heap_blocks", mutates_args=())
def heap_blocks(z: Tensor, parents: Tensor | None, name: str) -> Tensor:
    """For each node along the last axis, the highest node of its pooled block."""
    labels, length = z.new_empty(z.shape, dtype=torch.int64), z.shape[-1]
    if labels.numel():
        with use_device(common_device([z])):
            values, out = (_array(tensor.contiguous().view(-1, length)) for tensor in (z, labels))
            arrays.label_heap_blocks(values, _tree(parents, name), out)
    return labels


for operator in by_threshold, onto_l1inf_ball, onto_max_heap:
    operator.register_fake(_blank)
heap_blocks.register_fake(lambda z, *_: z.new_empty(z.shape, dtype=torch.int64))
