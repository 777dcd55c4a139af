"""From features and attributes to scores."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .networks import Generator, closeness, cosines
from .ridge import Ridge, twins
from .scaling import Scaling

_BATCH = 4096


def in_common_units(attributes: Tensor, scales: Tensor | None) -> Tensor:
    return attributes if scales is None else functional.normalize(attributes / scales)


class Predictor(nn.Module):
    """The scaling, G, and the attributes of the classes that it was trained on.

    `scales` divide the attributes, if some have far larger units than the rest.
    """

    def __init__(
        self, generator: Generator, scaling: Scaling, seen: Tensor, scales: Tensor | None
    ) -> None:
        super().__init__()
        self.generator, self.scaling, self.seen = generator, scaling, nn.Buffer(seen)
        self.register_buffer("scales", scales)
        has_ridge = generator.configuration.ridge_share > 0
        self.ridge = Ridge(len(seen), generator.output.out_features) if has_ridge else None

    def twins(self, attributes: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Which of `attributes` are the same as which `others`."""
        both = (in_common_units(torch.tensor(own), self.scales) for own in (attributes, others))
        return twins(*both).numpy()

    @torch.no_grad()
    def forward(self, features: np.ndarray, attributes: np.ndarray) -> np.ndarray:
        classes, seen = (
            in_common_units(a, self.scales) for a in (torch.tensor(attributes), self.seen)
        )
        generated = self.generator(classes, seen)
        settings = self.generator.configuration
        ridge = self.ridge
        starts = range(0, len(features), _BATCH)
        batches = (self.scaling(torch.tensor(features[at : at + _BATCH])) for at in starts)
        if ridge is None:
            return torch.cat([closeness(batch, generated, settings) for batch in batches]).numpy()

        share, is_own = settings.ridge_share, twins(classes, seen)
        regressed = ridge.shrunk(ridge.prototypes(classes, seen))
        handicaps = torch.lerp(
            ridge.hubness(generated, ridge.means, is_own),
            ridge.hubness(regressed, ridge.shrunk(ridge.means), is_own),
            share,
        )
        mixed = [
            torch.lerp(cosines(batch, generated), cosines(ridge.shrunk(batch), regressed), share)
            for batch in batches
        ]
        return (settings.logit_scale * (torch.cat(mixed) - handicaps)).numpy()
