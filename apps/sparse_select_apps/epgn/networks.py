"""F, G and D."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..common.products import Linear
from .configuration import Configuration

_INITIAL_DEVIATION = 0.01


def linear(inputs: int, outputs: int) -> Linear:
    layer = nn.utils.skip_init(Linear, inputs, outputs)
    nn.init.normal_(layer.weight, std=_INITIAL_DEVIATION)
    nn.init.zeros_(layer.bias)
    return layer


class Generator(nn.Module):
    """G, from attributes to visual prototypes. Signed features need a linear output."""

    def __init__(
        self, attributes: int, features: int, configuration: Configuration, is_signed: bool
    ) -> None:
        super().__init__()
        self.configuration, self.is_signed = configuration, is_signed
        self.hidden = linear(attributes, configuration.hidden)
        self.output = linear(configuration.hidden, features)

    def forward(self, attributes: Tensor, seen: Tensor | None = None) -> Tensor:
        """Class normalisation takes its statistics from `seen`; by default, from `attributes`."""
        units = self.hidden(attributes).tanh()
        if self.configuration.class_norm:
            reference = units if seen is None else self.hidden(seen).tanh()
            units = (units - reference.mean(0)) * (reference.var(0, correction=0) + 1e-8).rsqrt()
        prototypes = self.output(units)
        return prototypes if self.is_signed else prototypes.relu()


class Inference(nn.Module):
    """F, from features to attributes. Signed attributes need a linear output."""

    def __init__(self, features: int, attributes: int, hidden: int, is_signed: bool) -> None:
        super().__init__()
        self.hidden, self.output = linear(features, hidden), linear(hidden, attributes)
        self._is_signed = is_signed

    def forward(self, features: Tensor, dropout: Tensor) -> Tensor:
        attributes = self.output(self.hidden(features).relu() * dropout)
        return attributes if self._is_signed else attributes.relu()


class Critic(nn.Module):
    """D, on features joined to attributes. Its output is linear, as a Wasserstein critic's is."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.hidden = linear(inputs, hidden)
        self.output = nn.Parameter(_INITIAL_DEVIATION * torch.randn(hidden))

    def forward(self, pairs: Tensor, dropout: Tensor) -> Tensor:
        return (self.hidden(pairs).relu() * dropout) @ self.output


def cosines(left: Tensor, right: Tensor) -> Tensor:
    return functional.normalize(left) @ functional.normalize(right).T


def closeness(features: Tensor, prototypes: Tensor, configuration: Configuration) -> Tensor:
    """Minus the cosine or squared distance, images x classes, but for a constant an image."""
    if configuration.distance == "cosine":
        scale = configuration.logit_scale if configuration.class_norm else 1.0
        return scale * cosines(features, prototypes)
    nearness = 2 * (features @ prototypes.T) - prototypes.square().sum(1)
    return configuration.square_weight(features.shape[1]) * nearness
