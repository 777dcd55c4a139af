"""Large float32 matrix products through oneDNN.

On a CPU torch gives them to MKL, which runs at half the speed on AMD's processors.
"""

from typing import Any

import torch
from torch import Tensor, nn

_ONEDNN = getattr(torch.ops.mkldnn, "_linear_pointwise", None)  # What torch.compile calls.
_LEAST_WORK = 2**22  # Smaller products would not repay oneDNN's set-up.


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`, with no gradient."""
    is_large = len(left) * right.numel() >= _LEAST_WORK
    if _ONEDNN and is_large and left.is_cpu and left.dtype == torch.float32:
        return _ONEDNN(left, right.T, None, "none", [], "")
    return left @ right


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(inputs, weight)
        return product(inputs, weight.T)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (inputs, weight), needed = context.saved_tensors, context.needs_input_grad
        return (
            product(gradient, weight) if needed[0] else None,
            product(gradient.T, inputs) if needed[1] else None,
        )


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return _Product.apply(inputs, self.weight) + self.bias
