"""The labels that either app gives to images."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Prediction:
    """`scores` is files x classes, and higher is closer. They are not probabilities.

    Attributes:
        confidences: For each file, the estimated chance that its closest class is right, given that
            one of the classes is. None if the model is not calibrated.
        min_confidence: A file with less has the label None, for "none of these".
        unreadable: The files that were left out, each with its error.
    """

    files: list[str]
    classes: list[str]
    scores: np.ndarray
    confidences: np.ndarray | None = field(default=None, kw_only=True)
    min_confidence: float = field(default=0.0, kw_only=True)
    unreadable: dict[str, str] = field(default_factory=dict, kw_only=True)

    @cached_property
    def labels(self) -> list[str | None]:
        """The closest class to each file, or None below `min_confidence`."""
        closest = [self.classes[best] for best in self.scores.argmax(1)]
        if self.confidences is None:
            return list(closest)
        is_sure = self.confidences >= self.min_confidence
        return [label if sure else None for label, sure in zip(closest, is_sure, strict=True)]

    def to_frame(self) -> Any:
        """A DataFrame with a line for each file. An unreadable one has only its `error`."""
        import pandas

        columns = {"file": self.files, "label": self.labels, "confidence": self.confidences}
        frame = pandas.DataFrame(columns | {"score": self.scores.max(1).astype(float)})
        if not self.unreadable:
            return frame
        errors = pandas.DataFrame(self.unreadable.items(), columns=["file", "error"])
        return pandas.concat([frame, errors], ignore_index=True)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"unreadable": {}} | state)  # Release 0.1.0 had no such field.

    def __repr__(self) -> str:
        return f"Prediction({len(self.files)} images, {len(self.classes)} classes)"


def check_min_confidence(value: float) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"min_confidence must be from 0 to 1, not {value}")
