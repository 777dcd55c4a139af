"""The kernels as torch operators, which `torch.compile` treats as opaque. They share memory."""

import numpy as np
import torch
from torch import Tensor

from sparse_select_kernels.cpu.projections.heap_blocks import label_blocks

from .. import _array_projections as arrays
from .._checks import Array
from .._tree import as_tree


def _array(tensor: Tensor) -> Array:
    return tensor.detach().resolve_neg().numpy()


def _blank(x: Tensor, *_: object) -> Tensor:
    return x.new_empty(x.shape)


@torch.library.custom_op("sparse_select::by_threshold", mutates_args=())
def by_threshold(x: Tensor, radius: Tensor, kind: int, axis: int) -> Tensor:
    return torch.from_numpy(arrays.by_threshold(kind, _array(x), _array(radius), axis, None))


@torch.library.custom_op("sparse_select::onto_l1inf_ball", mutates_args=())
def onto_l1inf_ball(x: Tensor, radius: Tensor) -> Tensor:
    return torch.from_numpy(arrays.onto_l1inf_ball(_array(x), _array(radius), None))


@torch.library.custom_op("sparse_select::onto_max_heap", mutates_args=())
def onto_max_heap(x: Tensor, parents: Tensor | None, name: str, axis: int) -> Tensor:
    return torch.from_numpy(
        arrays.onto_max_heap(_array(x), name if parents is None else _array(parents), axis, None)
    )


@torch.library.custom_op("sparse_select::heap_blocks", mutates_args=())
def heap_blocks(z: Tensor, parents: Tensor | None, name: str) -> Tensor:
    """For each node along the last axis, the highest node of its pooled block."""
    labels, length = z.new_empty(z.shape, dtype=torch.int64), z.shape[-1]
    if labels.numel():
        tree = as_tree(name if parents is None else _array(parents), length)
        values = np.ascontiguousarray(_array(z)).reshape(-1, length)
        label_blocks(values, labels.numpy().reshape(-1, length), tree.parents, tree.leaves_first)
    return labels


for operator in by_threshold, onto_l1inf_ball, onto_max_heap:
    operator.register_fake(_blank)
heap_blocks.register_fake(lambda z, *_: z.new_empty(z.shape, dtype=torch.int64))
