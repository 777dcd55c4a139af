"""The seen classes' shift and the confidences' scale, from models that did not see some classes."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from ..common.runtime import stream
from .configuration import Configuration
from .data import Dataset
from .metrics import Curve, Tested

_ENOUGH_HELD_OUT, _MOST_FOLDS = 8, 4
_NEARLY_BEST = 0.95


class Calibration(NamedTuple):
    """`sharpness` turns scores into logits: among unseen classes alone, and among all."""

    shift: float = 0.0
    sharpness: list[float] | None = None


def folds_of(data: Dataset, settings: Configuration) -> list[Dataset]:
    """Tasks within `trainval`. With few validation classes, others take their place in turn."""
    first = data.validation_classes(settings.seed)
    count = settings.folds or min(math.ceil(_ENOUGH_HELD_OUT / first.size), _MOST_FOLDS)
    others = stream("folds", settings.seed).permutation(np.setdiff1d(data.seen, first))
    order, folds = np.concatenate([first, others]), []
    for fold in range(count):
        held_out = np.roll(order, -fold * first.size)[: first.size]
        val = data.trainval[np.isin(data.labels[data.trainval], held_out)]
        folds.append(replace(data, val=val).validation())
    return folds


def calibrated(trials: list[Tested]) -> Calibration:
    curves = [Curve.of(*trial) for trial in trials]
    shift = curves[0].best_shift() if len(curves) == 1 else _steady_shift(curves)
    unseen, both = [], []
    for scores, labels, is_seen in trials:
        rows = ~is_seen[labels]
        unseen.append((np.where(is_seen, -1e30, scores)[rows], labels[rows]))
        both.append((scores - shift * is_seen, labels))
    spread = float(np.mean([trial.scores.std(axis=1).mean() for trial in trials])) or 1.0
    return Calibration(shift, [_sharpness(own, spread) for own in (unseen, both)])


def _steady_shift(curves: list[Curve]) -> float:
    """The least shift whose mean H is nearly the best. With few classes, the best is erratic."""
    shifts = np.quantile(
        np.concatenate([curve.margins for curve in curves]), np.linspace(0, 1, 201)
    )
    means = np.array([np.mean([curve.at(shift).H or 0 for curve in curves]) for shift in shifts])
    return float(shifts[(means >= _NEARLY_BEST * means.max()).argmax()]) if means.any() else 0.0


def _sharpness(trials: list[tuple[np.ndarray, np.ndarray]], spread: float) -> float:
    """The factor on the scores under which the true classes are likeliest: temperature scaling."""

    def loss(log_factor: float) -> float:
        logs = (
            log_softmax(np.exp(log_factor) / spread * s, 1)[range(len(y)), y] for s, y in trials
        )
        return -float(np.concatenate(list(logs)).mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 3), method="bounded").x) / spread)
