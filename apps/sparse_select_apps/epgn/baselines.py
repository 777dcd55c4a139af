"""Two baselines in closed form: ESZSL, and a ridge from attributes to whitened class means."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import torch

from .calibration import folds_of
from .configuration import Configuration
from .data import Dataset, Labelled
from .metrics import Curve, curve_on_tests
from .networks import cosines
from .ridge import class_means, ridge_inverse
from .scaling import Whitening

_GRID = [10.0**power for power in range(-3, 4)]
_RIDGE_GRID, _RIDGE_FOLDS = [10 ** (power / 2) for power in range(-8, 3)], 4


class Baseline(NamedTuple):
    shift: float
    curve: Curve


def _unit(features: np.ndarray) -> np.ndarray:
    return features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)


class Eszsl:
    """`V = (X'X + gamma I)^-1 X'Y S (S'S + lambda I)^-1`, on unit features."""

    def __init__(self, data: Labelled) -> None:
        features = _unit(data.features.astype(float))
        self._variances, self._axes = np.linalg.eigh(features.T @ features)
        self._left, self._singular, self._right = np.linalg.svd(
            data.attributes.astype(float), False
        )
        sums = np.zeros((len(data.attributes), features.shape[1]))
        np.add.at(sums, data.labels, features)
        self._sums = (sums @ self._axes).T

    def scores(
        self, features: np.ndarray, attributes: np.ndarray, gamma: float, lambda_: float
    ) -> np.ndarray:
        shrunk = self._singular / (self._singular**2 + lambda_)
        mixes = self._left * shrunk @ (self._right @ attributes.T)
        classifiers = self._axes @ (self._sums @ mixes / (self._variances + gamma)[:, None])
        return _unit(features) @ classifiers


class PlainRidge:
    """Prototypes `a S' (S S' + lambda I)^-1 M` of our own whitened features, scored by cosine."""

    def __init__(self, data: Labelled) -> None:
        features, labels, self._seen = map(torch.from_numpy, data)
        self._whitening = Whitening(features.shape[1])
        self._whitening.fit(features, labels)
        self._means = class_means(self._whitening(features), labels)

    def whitened(self, data: Dataset) -> Dataset:
        return replace(data, features=self._whitening(torch.from_numpy(data.features)).numpy())

    def scores(self, whitened: np.ndarray, attributes: np.ndarray, lambda_: float) -> np.ndarray:
        inverse = ridge_inverse(self._seen @ self._seen.T, lambda_)
        prototypes = torch.from_numpy(attributes) @ self._seen.T @ inverse @ self._means
        return cosines(torch.from_numpy(whitened), prototypes).numpy()


def _in_common_units(data: Dataset) -> Dataset:
    if (data.attribute_scales == 1).all():
        return data
    return replace(data, attributes=data.attributes / data.attribute_scales)


def tuned_eszsl(data: Dataset) -> Baseline:
    """gamma, lambda and the shift come from validation classes. The curve is on the tests."""

    def curve(model: Eszsl, task: Dataset, gamma: float, lambda_: float) -> Curve:
        return curve_on_tests(task, partial(model.scores, gamma=gamma, lambda_=lambda_))

    data = _in_common_units(data)
    training = data.training()
    held_out = np.isin(data.seen[training.labels], data.validation_classes())
    zero_shot = Dataset(*training, test_unseen=np.flatnonzero(held_out))
    model = Eszsl(zero_shot.training())
    best = max(product(_GRID, _GRID), key=lambda pair: curve(model, zero_shot, *pair).at(0).T)
    generalised = data.validation()
    shift = curve(Eszsl(generalised.training()), generalised, *best).best_shift()
    return Baseline(shift, curve(Eszsl(training), data, *best))


def tuned_ridge(data: Dataset) -> Baseline:
    """lambda has the best T + H over four folds of classes, as one fold picks it erratically."""

    def curves(task: Dataset, grid: list[float]) -> list[Curve]:
        model = PlainRidge(task.training())
        task = model.whitened(task)
        return [curve_on_tests(task, partial(model.scores, lambda_=own)) for own in grid]

    def merit(curve: Curve) -> float:
        scores = curve.at(curve.best_shift())
        return scores.T + (scores.H or 0)

    data = _in_common_units(data)
    folds = folds_of(data, Configuration(folds=_RIDGE_FOLDS))
    trials = list(zip(*(curves(fold, _RIDGE_GRID) for fold in folds), strict=True))
    best = int(np.argmax([sum(map(merit, own)) for own in trials]))
    shift = float(np.mean([curve.best_shift() for curve in trials[best]]))
    return Baseline(shift, *curves(data, [_RIDGE_GRID[best]]))
