"""An episode's shots under each learner, and the cosine centroid classifier."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .episodes import Episode


class Support(NamedTuple):
    """All that a method may see before it is given queries."""

    features: Sequence[Tensor]  # For each learner, shots x dimensions, with unit rows.
    labels: Tensor
    members: Tensor  # classes x shots: 1 where the shot is of the class.

    @classmethod
    def of(cls, features: Sequence[Tensor], labels: np.ndarray) -> "Support":
        members = labels == np.arange(labels.max() + 1)[:, None]
        return cls(features, torch.from_numpy(labels), torch.from_numpy(members.astype("float32")))

    @classmethod
    def of_episode(cls, tables: Sequence[Tensor], episode: Episode) -> "Support":
        return cls.of(rows_of(tables, episode.support), episode.support_labels)

    def averaging(self) -> Tensor:
        """Times shots, it gives their centroids."""
        return self.members / self.members.sum(1, keepdim=True)

    def products(self) -> tuple[Tensor, Tensor]:
        """With each class's sum of shots: their products with every shot, and their squares.

        The shapes are learners x classes x shots, and learners x classes x 1.
        """
        dots = torch.empty(len(self.features), *self.members.shape)
        for out, features in zip(dots, self.features, strict=True):
            torch.mm(self.members @ features, features.T, out=out)
        return dots, (dots * self.members).sum(2, keepdim=True)


def rows_of(tables: Sequence[Tensor], rows: np.ndarray) -> list[Tensor]:
    places = torch.from_numpy(rows)
    return [table.index_select(0, places) for table in tables]


def gated(features: Sequence[Tensor], gates: Iterable[float | Tensor]) -> Tensor:
    return torch.cat([gate * own for gate, own in zip(gates, features, strict=True)], 1)


def centroid_cosines(shots: Tensor, members: Tensor, queries: Tensor) -> Tensor:
    """queries x classes."""
    return functional.normalize(queries) @ functional.normalize(members @ shots).T


def weighted_scores(support: Support, weights: np.ndarray, queries: Sequence[Tensor]) -> Tensor:
    """The mean of the learners' cosines, by the squares of their weights: queries x classes."""
    shares = weights**2 / (weights**2).sum()
    return sum(
        float(share) * centroid_cosines(shots, support.members, own)
        for share, shots, own in zip(shares, support.features, queries, strict=True)
    )


def accuracy(scores: Tensor, episode: Episode) -> float:
    return float(np.mean(scores.argmax(1).numpy() == episode.query_labels))
