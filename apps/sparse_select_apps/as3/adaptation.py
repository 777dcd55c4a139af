"""Linear maps of the weighted features, fitted to an episode's shots."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .prototypes import Support, centroid_cosines, gated, weighted_scores

_STEPS, _RATE, _SCALE = 40, 0.1, 10.0
_SHRINKAGE = 1.5  # The ridge, in mean squared distances of a shot to its centroid.


def _joined(
    support: Support, weights: np.ndarray, queries: Sequence[Tensor]
) -> tuple[Tensor, Tensor]:
    """Weighted shots and queries, about the mean of the centroids."""
    shots, asked = (gated(own, weights.tolist()) for own in (support.features, queries))
    centre = (support.averaging() @ shots).mean(0)
    return shots - centre, asked - centre


@torch.enable_grad()
def _url(support: Support, weights: np.ndarray, queries: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """URL's map for each learner: the identity at first, then down the shots' cross-entropy."""
    sizes = [features.shape[1] for features in support.features]
    shots, asked = (own.split(sizes, 1) for own in _joined(support, weights, queries))
    maps = [torch.eye(size, requires_grad=True) for size in sizes]
    optimizer = torch.optim.Adadelta(maps, lr=_RATE, foreach=True)

    def mapped(parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(map(torch.mm, parts, maps)), 1)

    for _ in range(_STEPS):
        features = mapped(shots)
        logits = _SCALE * centroid_cosines(features, support.members, features)
        functional.cross_entropy(logits, support.labels).backward()
        optimizer.step()
        optimizer.zero_grad()
    return mapped(shots).detach(), mapped(asked).detach()


def _whitened(
    support: Support, weights: np.ndarray, queries: Sequence[Tensor]
) -> tuple[Tensor, Tensor]:
    """The map in closed form that shrinks the directions in which a class's shots differ."""
    shots, asked = _joined(support, weights, queries)
    spread = shots - (support.averaging() @ shots)[support.labels]
    ridge = _SHRINKAGE * spread.square().sum(1).mean() + 1e-9
    is_wide = spread.shape[0] < spread.shape[1]  # The smaller Gram matrix has the same spectrum.
    variances, axes = torch.linalg.eigh(
        (spread @ spread.T if is_wide else spread.T @ spread).double()
    )
    axes = functional.normalize(spread.T @ axes.float(), dim=0) if is_wide else axes.float()
    changes = (1 + variances.float().clamp_min(0) / ridge).rsqrt() - 1
    shots, asked = (own + (own @ axes * changes) @ axes.T for own in (shots, asked))
    return shots, asked


# Each gives the mapped shots and queries.
MAPS = {"url": _url, "whiten": _whitened}
ADAPTATIONS = ("none", *MAPS)


def adapted_scores(
    adaptation: str, support: Support, weights: np.ndarray, queries: Sequence[Tensor]
) -> Tensor:
    """queries x classes."""
    if adaptation == "none":
        return weighted_scores(support, weights, queries)
    shots, asked = MAPS[adaptation](support, weights, queries)
    return centroid_cosines(shots, support.members, asked)
