"""Let the unlabelled images of one call sharpen the learners' weights and the centroids."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional

from .prototypes import Support, centroid_cosines

FEWEST_QUERIES, FEWEST_CLASSES_FOR_MARGINS = 20, 4
# Chosen on validation classes, with balanced and with skewed queries.
_MARGIN_POWER, _ROUNDS, _LOGIT_SCALE, _PRIOR_POWER = 4, 3, 25.0, 0.5
_QUERY_WEIGHT, _MOST_WEIGHT_PER_CLASS = 0.3, 5.0  # In shots.


def margin_weights(support: Support, queries: Sequence[Tensor]) -> np.ndarray:
    """A weight for each learner, by how far it puts each query's best class ahead of the next."""
    margins = []
    for shots, asked in zip(support.features, queries, strict=True):
        centre = (support.averaging() @ shots).mean(0)
        cosines = centroid_cosines(shots - centre, support.members, asked - centre)
        best, second = cosines.topk(2).values.T
        margins.append(float(((best - second) / (cosines.std(1) + 1e-9)).mean()) + 1e-9)
    return (np.array(margins) / max(margins)) ** _MARGIN_POWER


def refined_scores(shots: Tensor, members: Tensor, queries: Tensor) -> Tensor:
    """Cosines to the centroids of soft k-means, each with its own query left out."""
    queries, sums = functional.normalize(queries), members @ functional.normalize(shots)
    weight = min(_QUERY_WEIGHT, _MOST_WEIGHT_PER_CLASS * len(members) / len(queries))
    scores, log_priors = queries @ functional.normalize(sums).T, sums.new_zeros(len(sums))
    for _ in range(_ROUNDS):
        chances = (_LOGIT_SCALE * scores + log_priors).softmax(1)
        log_priors = _PRIOR_POWER * (chances.sum(0) + 0.5).log()
        shares = weight * chances
        totals = sums + shares.T @ queries
        dots = queries @ totals.T
        # With t a class's total and q a unit query that has the share s in it: cos(q, t - s q).
        squares = totals.square().sum(1) - 2 * shares * dots + shares**2
        scores = (dots - shares) * squares.clamp_min(1e-12).rsqrt()
    return scores
