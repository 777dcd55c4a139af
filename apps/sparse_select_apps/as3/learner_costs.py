"""The terms of the learner-selection problems, from one episode's shots."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .prototypes import Support

_TINY = 1e-12


class Terms(NamedTuple):
    """`costs` is learners x shots. The others are problem (7)'s lambda and mu."""

    costs: np.ndarray
    penalties: np.ndarray | float = 1.0
    disagreements: np.ndarray | float = 0.0


def shot_logits(support: Support, scale: float) -> tuple[Tensor, Tensor]:
    """`scale` times the cosines to the centroids, and the same with each shot left out of its own.

    Both are learners x classes x shots.
    """
    dots, squares = support.products()
    own = support.labels.expand(len(dots), 1, -1)
    own_dots, own_squares = dots.gather(1, own), squares.mT.gather(2, own)
    logits = dots.mul_(scale * squares.clamp_min(_TINY).rsqrt())
    # With s a class's sum and f one of its unit shots, this is cos(f, s - f).
    without = scale * (own_dots - 1) * (own_squares - 2 * own_dots + 1).clamp_min(_TINY).rsqrt()
    return logits, logits.scatter(1, own, without)


def episode_terms(
    support: Support, scale: float, leave_one_out: bool, pairwise: bool
) -> Terms | None:
    """None if every class has one shot: each is then its own centroid under any learner."""
    has_company = (support.members.sum(1) > 1)[support.labels].numpy()
    if not has_company.any():
        return None
    inside, outside = shot_logits(support, scale)
    own = support.labels.expand(len(inside), 1, -1)
    logs = (outside if leave_one_out else inside).log_softmax(1)
    chances = logs.exp()
    kept = has_company if leave_one_out else np.ones_like(has_company)
    right = chances.gather(1, own)[:, 0].numpy()
    if leave_one_out:
        # The paper's costs would tie on the many shots that every learner now misses.
        costs = 1 - right[:, kept]
    elif pairwise:
        top, second = chances.topk(2, 1).values.numpy().swapaxes(0, 1)
        costs = 1 - (top - second)
    else:
        costs = np.where(right == chances.amax(1).numpy(), 1 - right, 1.0)
    if not pairwise:
        return Terms(costs)

    held_out = logs if leave_one_out else outside.log_softmax(1)
    surprise = np.sqrt(-held_out.gather(1, own)[:, 0].numpy()[:, has_company].sum(1, float))
    crossed = ((chances * torch.from_numpy(kept)).flatten(1) @ logs.flatten(1).T).double().numpy()
    divergences = np.maximum(crossed.diagonal()[:, None] - crossed, 0) / kept.sum()
    return Terms(
        costs,
        (1 + surprise / max(surprise.mean(), _TINY)) / 2,
        (divergences + divergences.T) / 2,
    )


def largest_penalty(costs: np.ndarray, pairwise: bool) -> float:
    """The penalty from which the learner with the least total cost is chosen alone."""
    excess = costs - costs[costs.sum(1).argmin()].astype(float)
    if pairwise:
        return float(np.abs(excess).sum(1).max() / 2)
    sums = excess.sum(1)
    ratios = (excess**2).sum(1)[sums > 0] / (2 * sums[sums > 0])
    return float(np.sqrt(len(costs)) * ratios.max(initial=0.0))
