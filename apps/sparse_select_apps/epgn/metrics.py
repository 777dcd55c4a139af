"""T, u, s and H, as means over classes, and the seen-unseen curve."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .data import Dataset


class Scores(NamedTuple):
    """Fractions. T is on unseen classes alone; u, s and their harmonic mean H are on all."""

    T: float
    u: float
    s: float | None
    H: float | None


def harmonic(u: np.ndarray, s: np.ndarray) -> np.ndarray:
    return 2 * u * s / np.maximum(u + s, np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class Curve:
    """u and s as a shift is taken from the seen classes' scores.

    Entry i of `u` and `s` holds for shifts from `margins[i - 1]` up to `margins[i]`.
    """

    margins: np.ndarray
    u: np.ndarray
    s: np.ndarray
    has_seen_images: bool

    @classmethod
    def of(cls, scores: np.ndarray, labels: np.ndarray, is_seen: np.ndarray) -> "Curve":
        """`scores` is images x classes, and `is_seen` has a value a class."""
        sides = [np.where(side, scores, -np.inf) for side in (is_seen, ~is_seen)]
        margins = sides[0].max(1) - sides[1].max(1)
        order, shares = margins.argsort(), 1 / np.bincount(labels)[labels]
        present = np.isin(np.arange(is_seen.size), labels)
        seen, unseen = (
            ((side.argmax(1) == labels) * shares)[order] / max((present & own).sum(), 1)
            for side, own in zip(sides, (is_seen, ~is_seen), strict=True)
        )
        u, s = np.append(0, unseen.cumsum()), np.append(seen[::-1].cumsum()[::-1], 0)
        return cls(margins[order], u.round(12), s.round(12), bool(is_seen[labels].any()))

    def at(self, shift: float) -> Scores:
        place = np.searchsorted(self.margins, shift, "right")
        u, s = self.u[place], self.s[place]
        both = (float(s), float(harmonic(u, s))) if self.has_seen_images else (None, None)
        return Scores(float(self.u[-1]), float(u), *both)

    def best_shift(self) -> float:
        """The middle of the widest gap between margins that gives the best H."""
        widths = np.diff(self.margins)
        means = np.where(widths > 0, harmonic(self.u, self.s)[1:-1], 0)
        if not means.any():
            return 0.0
        best = np.lexsort((widths, means))[-1]
        return float(self.margins[best] + widths[best] / 2)


class Tested(NamedTuple):
    """The arguments of `Curve.of`."""

    scores: np.ndarray
    labels: np.ndarray
    is_seen: np.ndarray


def curve_on_tests(data: Dataset, score: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Curve:
    return Curve.of(*scores_on_tests(data, score))


def scores_on_tests(data: Dataset, score: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Tested:
    """`score` takes features and attributes, and gives images x classes."""
    if not data.test_unseen.size:
        raise ValueError("the data has no test_unseen images to evaluate on")
    images = np.concatenate([data.test_seen, data.test_unseen])
    classes = np.union1d(data.seen, data.unseen)
    scores = score(data.features[images], data.attributes[classes]).astype(float)
    return Tested(scores, classes.searchsorted(data.labels[images]), np.isin(classes, data.seen))
