"""Prototypes in closed form, by ridge regression from attributes to the seen classes' means.

With A the seen classes' attributes and M their means, a class a gets a A' (A A' + lambda I)^-1 M.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .networks import cosines

# Chosen on validation classes.
_LAMBDA, _ERROR_SHRINKAGE = 0.2, 0.2
_HUB_SHARE, _HUB_NEIGHBOURS = 0.35, 3
SAME_VECTOR = 1e-4


def class_means(features: Tensor, labels: Tensor) -> Tensor:
    sizes = labels.bincount()[:, None]
    return features.new_zeros(len(sizes), features.shape[1]).index_add_(0, labels, features) / sizes


def ridge_inverse(gram: Tensor, ridge: float) -> Tensor:
    return torch.linalg.inv(gram.double() + ridge * torch.eye(len(gram))).float()


def twins(attributes: Tensor, seen: Tensor) -> Tensor:
    """classes x seen classes: whether the two have the same attributes."""
    return torch.cdist(attributes.double(), seen.double()) < SAME_VECTOR


class Ridge(nn.Module):
    """The ridge, with a metric that is learnt by holding out each seen class in turn."""

    def __init__(self, classes: int, size: int) -> None:
        super().__init__()
        rank = min(classes, size)
        self.means, self.inverse = (nn.Buffer(torch.zeros(classes, n)) for n in (size, classes))
        self.axes, self.changes = nn.Buffer(torch.zeros(rank, size)), nn.Buffer(torch.zeros(rank))
        self.usual_cosine = nn.Buffer(torch.zeros(()))  # Of an image and its class's mean.

    def fit(self, features: Tensor, labels: Tensor, seen: Tensor) -> None:
        self.means = class_means(features, labels)
        self.inverse = ridge_inverse(_kernel(seen, seen), _LAMBDA)
        # Each row is a class's mean less its prediction from the other classes.
        errors = self.inverse @ self.means / self.inverse.diagonal()[:, None]
        _, sizes, self.axes = torch.linalg.svd(errors, full_matrices=False)
        squares = sizes**2 / (sizes**2).mean().clamp_min(1e-12)
        self.changes = (1 + _ERROR_SHRINKAGE * squares).rsqrt() - 1
        self.usual_cosine = cosines(features, self.means).amax(1).mean()

    def prototypes(self, attributes: Tensor, seen: Tensor) -> Tensor:
        """A seen class needs no prediction: it has its own mean."""
        mixes, same = _kernel(attributes, seen) @ self.inverse, twins(attributes, seen).float()
        own = functional.normalize(same, p=1)
        return torch.where(same.any(1, keepdim=True), own, mixes) @ self.means

    def shrunk(self, vectors: Tensor) -> Tensor:
        """Shrink the directions in which the ridge errs on classes that it has not seen."""
        return vectors + (vectors @ self.axes.T * self.changes) @ self.axes

    def hubness(self, prototypes: Tensor, means: Tensor, is_own: Tensor) -> Tensor:
        """A handicap for prototypes near other classes' `means`, which draw too many images."""
        nearness = cosines(prototypes, means).masked_fill(is_own, -1)
        nearest = nearness.topk(min(_HUB_NEIGHBOURS, len(means) - 1)).values
        return _HUB_SHARE * self.usual_cosine * nearest.mean(1)


def _kernel(attributes: Tensor, seen: Tensor) -> Tensor:
    """Inner products about the seen classes' mean, in units of their mean square."""
    centred = seen - seen.mean(0)
    return (attributes - seen.mean(0)) @ centred.T / centred.square().sum(1).mean().clamp_min(1e-12)
