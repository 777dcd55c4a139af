"""The backward passes as kernels, for CPU tensors whose slices lie along the last axis."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparse_select_kernels.cpu.projections import gradients
from sparse_select_kernels.cpu.projections.heap_blocks import label_blocks
from sparse_select_kernels.cpu.projections.schedule import for_slices
from sparse_select_kernels.records import Array

from .._tree import Tree


def _arrays(axes: int, *tensors: Tensor) -> list[Array]:
    """With all but the last `axes` as one, and then room for the gradient in `x`."""
    arrays = [np.ascontiguousarray(tensor.numpy(force=True)) for tensor in tensors]
    arrays = [array.reshape(-1, *array.shape[-axes:]) for array in arrays]
    return [*arrays, np.empty_like(arrays[0])]


def _tensors(in_x: Array, in_radius: Array, z: Tensor, axes: int) -> tuple[Tensor, Tensor]:
    shape = tuple(z.shape)
    return torch.from_numpy(in_x.reshape(shape)), torch.from_numpy(in_radius.reshape(shape[:-axes]))


def by_threshold(
    kind: int, gradient: Tensor, x: Tensor, z: Tensor, terms: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    arrays = _arrays(1, gradient, x, z)
    in_radius = np.empty(len(arrays[0]))
    kernel: Callable[..., None] = gradients.threshold_gradients
    arguments: list[Any] = [*arrays, in_radius, kind]
    if terms is not None:
        lines = terms.to(z).expand(z.shape if terms.ndim > 1 else z.shape[-1:])
        arguments = [*arguments, _arrays(1, lines)[0].copy()]
        kernel = gradients.gradients_with_terms
    for_slices(lambda first, last: kernel(first, last, *arguments), *arrays[0].shape)
    return _tensors(arrays[-1], in_radius, z, 1)


def l1inf_ball(gradient: Tensor, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    arrays = _arrays(2, gradient, x, z)
    count, height, length = arrays[0].shape
    in_radius = np.empty(count)
    arguments: list[Any] = [*arrays, in_radius, np.empty((count * height, 3))]
    for_slices(
        lambda first, last: gradients.l1inf_gradients(first, last, *arguments),
        count,
        height * length,
    )
    return _tensors(arrays[-1], in_radius, z, 2)


def max_heap(gradient: Tensor, z: Tensor, tree: Tree) -> Tensor:
    incoming, values, in_x = _arrays(1, gradient, z)

    def run(first: int, last: int) -> None:
        own, blocks = slice(first, last), np.empty((last - first, len(tree)), np.int64)
        label_blocks(values[own], blocks, tree.parents, tree.leaves_first)
        sums = np.empty((len(tree), 2))
        gradients.heap_gradients(incoming[own], values[own], blocks, in_x[own], sums)

    for_slices(run, *values.shape)
    return torch.from_numpy(in_x.reshape(z.shape))
