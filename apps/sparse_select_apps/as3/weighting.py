"""Learner selection: the weight of each learner in each episode."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

import sparse_select as ss

from ..common.settings import Settings, setting
from .learner_costs import Terms, episode_terms, largest_penalty
from .prototypes import Support

_CHOSEN_LEVEL = 0.01
_TOL = 1e-3


@dataclass(frozen=True, kw_only=True)
class Weighting(Settings):
    VERSION_1 = "problem leave_one_out logit_scale penalty_share pair_share smoothing"

    problem: str = setting(
        "pairwise", "Problem (7), or the released norm-2 form.", choices=["pairwise", "norm2"]
    )
    leave_one_out: bool = setting(True, "Compare each shot with centroids that leave it out.")
    logit_scale: float = setting(50.0, "Multiplies the cosines behind the costs.", least=1e-3)
    penalty_share: tuple[float, ...] = setting(
        (0.02,),
        "alpha_1, as a share of the value that leaves one learner. Repeat it for a grid: the "
        "largest that chooses two learners is used.",
    )
    pair_share: float = setting(0.1, "alpha_2, as a share of alpha_1.")
    smoothing: float = setting(
        20.0, "Shots credited to every learner in the min-max weights.", least=1e-6
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.penalty_share:
            raise ValueError("penalty_share needs at least one value")


def learner_weights(supports: Iterable[Support], settings: Weighting | None = None) -> np.ndarray:
    """episodes x learners, from one batched solve. They are equal where shots carry no signal."""
    settings = settings or Weighting()
    pairwise, shares = settings.problem == "pairwise", sorted(settings.penalty_share, reverse=True)
    weights, informative, problems = [], [], []
    for support in supports:
        weights.append(np.ones(len(support.features)))
        terms = episode_terms(support, settings.logit_scale, settings.leave_one_out, pairwise)
        if terms and (largest := largest_penalty(terms.costs, pairwise)) > 0:
            informative.append(weights[-1])
            problems += [(terms, share * largest) for share in shares]
    solutions = _solved(problems, settings) if problems else []
    for number, own in enumerate(informative):
        grid = solutions[number * len(shares) : (number + 1) * len(shares)]
        chosen = next((one for one in grid if (one.levels > _CHOSEN_LEVEL).sum() > 1), grid[-1])
        shots = np.bincount(chosen.assignment.indices, chosen.assignment.data, own.size)
        own[:] = min_max(shots, settings.smoothing)
    return np.array(weights)


def min_max(shots: np.ndarray, smoothing: float) -> np.ndarray:
    return (shots - shots.min() + smoothing) / (np.ptp(shots) + smoothing)


def _solved(problems: list[tuple[Terms, float]], settings: Weighting) -> ss.Solutions:
    costs = [terms.costs for terms, _ in problems]
    if settings.problem == "norm2":
        return ss.solve_penalized(costs, ss.each([alpha for _, alpha in problems]), 2, tol=_TOL)
    penalties = [alpha * terms.penalties for terms, alpha in problems]
    pairs = [settings.pair_share * alpha * terms.disagreements for terms, alpha in problems]
    return ss.solve_pairwise(costs, ss.each(penalties), ss.each(pairs), tol=_TOL)
