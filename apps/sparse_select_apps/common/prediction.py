"""The labels that either app gives to images."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Prediction:
    """`scores` is files x classes, and higher is closer. They are not probabilities."""

    files: list[str]
    classes: list[str]
    scores: np.ndarray

    @cached_property
    def labels(self) -> list[str]:
        """The closest class to each file."""
        return [self.classes[best] for best in self.scores.argmax(1)]

    def __repr__(self) -> str:
        return f"Prediction({len(self.files)} images, {len(self.classes)} classes)"
