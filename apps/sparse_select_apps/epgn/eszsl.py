"""The ESZSL baseline, in closed form."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from .data import Dataset, Labelled
from .metrics import Curve, curve_on_tests

_GRID = [10.0**power for power in range(-3, 4)]


class Baseline(NamedTuple):
    gamma: float
    lambda_: float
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

    def curve(self, data: Dataset, gamma: float, lambda_: float) -> Curve:
        return curve_on_tests(data, partial(self.scores, gamma=gamma, lambda_=lambda_))


def tuned_eszsl(data: Dataset) -> Baseline:
    """gamma, lambda and the shift come from validation classes. The curve is on the tests."""
    training = data.training()
    held_out = np.isin(data.seen[training.labels], data.validation_classes())
    zero_shot = Dataset(*training, test_unseen=np.flatnonzero(held_out))
    model = Eszsl(zero_shot.training())
    best = max(product(_GRID, _GRID), key=lambda pair: model.curve(zero_shot, *pair).at(0).T)
    generalised = data.validation()
    shift = Eszsl(generalised.training()).curve(generalised, *best).best_shift()
    return Baseline(*best, shift, Eszsl(training).curve(data, *best))
