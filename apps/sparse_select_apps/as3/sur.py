"""The SUR baseline: a gate for each learner, fitted to the shots by gradient descent."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from .prototypes import Support

_STEPS, _RATE_TIMES_WAYS, _SCALE = 40, 3000.0, 10.0


@torch.enable_grad()
def fitted_gates(support: Support, cosines: Callable[[Tensor], Tensor]) -> Tensor:
    """`cosines` gives shots x classes for some gates."""
    theta = torch.zeros(len(support.features), requires_grad=True)
    optimizer = torch.optim.Adadelta([theta], lr=_RATE_TIMES_WAYS / len(support.members))
    for _ in range(_STEPS):
        functional.cross_entropy(_SCALE * cosines(theta.sigmoid()), support.labels).backward()
        optimizer.step()
        optimizer.zero_grad()
    return theta.detach().sigmoid()


def sur_gates(support: Support) -> Tensor:
    """A cosine of gated unit features is a mix of products that the gates do not change."""
    dots, squares = support.products()
    dots, squares = dots.mT.flatten(1), squares[:, :, 0]

    def cosines(gates: Tensor) -> Tensor:
        shares = functional.normalize(gates, dim=0) ** 2
        return (shares @ dots).view(-1, squares.shape[1]) * (shares @ squares + 1e-24).rsqrt()

    return fitted_gates(support, cosines)
