"""The paper's losses. Each is a mean over images."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ..common.products import product
from .configuration import Configuration
from .networks import Critic, cosines

GRADIENT_PENALTY = 10.0


def regression(predicted: Tensor, actual: Tensor, configuration: Configuration) -> Tensor:
    """Eq. (1) or (2)."""
    squares = functional.mse_loss(predicted, actual, reduction="sum")
    return configuration.square_weight(actual.shape[1]) / len(actual) * squares


def multi_modal_cross_entropy(
    views: Sequence[tuple[Tensor, Tensor]], labels: Tensor, cosine_scale: float | None = None
) -> Tensor:
    """Eq. (6), on inner products or, given a scale, on cosines.

    A view has the images and the classes in one space: x with G(a), or F(x) with a.
    """
    return sum(
        functional.cross_entropy(
            cosine_scale * cosines(images, classes) if cosine_scale else images @ classes.T, labels
        )
        for images, classes in views
    )


@torch.no_grad()
def differentiate_critic_loss(
    critic: Critic, real: Tensor, fake: Tensor, mix: Tensor, dropout: Tensor
) -> Tensor:
    """Minus Eq. (3). It sets the critic's gradients.

    `dropout` has the masks of the real, fake and mixed pairs in turn. Between its kinks the critic
    is linear, so the penalty needs no double backward pass, nor the mixed pairs a forward one.
    """
    count, weight, pairs = len(real), critic.hidden.weight, torch.cat([real, fake])
    units = critic.hidden(pairs)
    gates = dropout * (torch.cat([units, units[count:].lerp(units[:count], mix)]) > 0)
    gates[:count] /= -count
    gates[count : 2 * count] /= count
    slopes = gates * critic.output
    gradients = product(slopes[2 * count :], weight)
    norms = gradients.norm(dim=1, keepdim=True)
    pulls = gradients * (2 * GRADIENT_PENALTY / count * (1 - 1 / norms.clamp_min(1e-12)))

    weight.grad = product(slopes.T, torch.cat([pairs, pulls]))
    critic.hidden.bias.grad = slopes[: 2 * count].sum(0)
    critic.output.grad = (gates * torch.cat([units, product(pulls, weight.T)])).sum(0)
    return (slopes[: 2 * count] * units).sum() + GRADIENT_PENALTY * (norms - 1).square().mean()
