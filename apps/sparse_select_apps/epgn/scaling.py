"""The scaling of features, which is fitted on training images alone."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sparse_select.plugins import require_memory

from .ridge import class_means

_RIDGE = 4.0  # Added to each variance within classes, in units of their mean.


class MinMax(nn.Module):
    """The paper's: each feature spans [0, 1].

    Signed features are centred instead, as an offset of a half would drown their classes.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.offset, self.span = nn.Buffer(torch.zeros(size)), nn.Buffer(torch.ones(size))

    def fit(self, features: Tensor, labels: Tensor) -> None:
        least, most = features.aminmax(dim=0)
        self.offset = least if least.min() >= 0 else features.mean(0)
        span = torch.maximum(most - self.offset, self.offset - least)
        self.span = torch.where(most > least, span, 1)

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.offset).div_(self.span)


class Whitening(nn.Module):
    """Centres unit features, and shrinks the directions in which a class's images differ.

    Features that are never negative, as a ReLU's, have long tails and get a square root first.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        require_memory(6 * 8 * size**2, f"Whitening {size:,} features (min-max scaling needs less)")
        self.offset, self.matrix = nn.Buffer(torch.zeros(size)), nn.Buffer(torch.eye(size))
        self.takes_root = nn.Buffer(torch.tensor(False))

    def fit(self, features: Tensor, labels: Tensor) -> None:
        self.takes_root = features.min() >= 0
        units = self._units(features)
        self.offset = units.mean(0)
        units -= self.offset
        sizes, means = labels.bincount()[:, None], class_means(units, labels)
        units -= means[labels]
        variances, axes = torch.linalg.eigh((units.T @ units).double())
        variances = variances.clamp_min(0).float()
        gains = (variances / (_RIDGE * variances.mean() + 1e-12) + 1).rsqrt()
        matrix = axes.float() * gains
        squares = (variances * gains**2).sum() + (sizes * (means @ matrix).square()).sum()
        self.matrix = matrix * np.sqrt(units.numel() / max(float(squares), 1e-12))

    def forward(self, features: Tensor) -> Tensor:
        return (self._units(features) - self.offset) @ self.matrix

    def _units(self, features: Tensor) -> Tensor:
        return functional.normalize(features.clamp_min(0).sqrt_() if self.takes_root else features)


Scaling = MinMax | Whitening
SCALINGS: dict[str, type[Scaling]] = {"min-max": MinMax, "whitened": Whitening}
