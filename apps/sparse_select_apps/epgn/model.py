"""A trained model: prediction, and its file."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from ..common.encoders import Identity
from ..common.storage import Format, reading
from .configuration import Configuration
from .data import finite_matrix, unit_attributes
from .networks import Generator
from .predictor import Predictor
from .scaling import SCALINGS

_FORMAT = Format("E-PGN model", 2, (lambda fields: fields | {"sharpness": None},))


@dataclass(frozen=True, eq=False)
class Model:
    """Classifies features into any classes that have attributes.

    Attributes:
        shift: What calibration takes from the scores of the seen classes.
        seen_names: The classes that it was trained on.
        encoder: What made its features, if the data recorded that; likewise `text_encoder`.
        split: A digest of which images it was trained on.
        request: A digest of those images' values and of the configuration.
        sharpness: What turns scores into logits, among unseen classes alone and among all.
    """

    predictor: Predictor
    shift: float
    seen_names: list[str]
    attribute_names: list[str] | None
    encoder: Identity | None
    text_encoder: Identity | None
    split: str
    request: str
    sharpness: list[float] | None = None

    @property
    def configuration(self) -> Configuration:
        return self.predictor.generator.configuration

    @property
    def seen_attributes(self) -> np.ndarray:
        return self.predictor.seen.numpy()

    def scores(self, features: Any, attributes: Any, seen: Any = None) -> np.ndarray:
        """images x classes; higher is closer.

        `seen` marks the classes that calibration handicaps. By default they are those whose
        attributes the model was trained on.
        """
        features = _of_width(
            finite_matrix(features, "features"),
            "features",
            self.predictor.generator.output.out_features,
        )
        attributes = self._checked(attributes)
        seen = self.has_seen(attributes) if seen is None else np.asarray(seen)
        if seen.dtype != bool or seen.shape not in ((), (len(attributes),)):
            raise ValueError(
                f"seen must have one boolean for each of the {len(attributes)} classes"
            )
        return self.predictor(features, attributes) - self.shift * seen

    def predict(self, features: Any, attributes: Any, seen: Any = None) -> np.ndarray:
        """For each row of `features`, its class: a row of `attributes`."""
        self.check_distinct(attributes, [f"row {row}" for row in range(len(attributes))])
        return self.scores(features, attributes, seen).argmax(1)

    def confidences(self, scores: np.ndarray, seen: np.ndarray) -> np.ndarray | None:
        """The chance that each row's best class is right; None if the model is not calibrated."""
        if self.sharpness is None:
            return None
        return softmax(self.sharpness[int(seen.any())] * scores.astype(float), axis=1).max(axis=1)

    def check_distinct(self, attributes: Any, names: list[str]) -> None:
        attributes = self._checked(attributes)
        check_no_twins(self.predictor.twins(attributes, attributes), names)

    def has_seen(self, attributes: np.ndarray) -> np.ndarray:
        return self.predictor.twins(self._checked(attributes), self.seen_attributes).max(axis=1)

    def _checked(self, attributes: Any) -> np.ndarray:
        return _of_width(unit_attributes(attributes), "attributes", self.seen_attributes.shape[1])

    def check_encoder(self, kind: str, other: Identity | None) -> None:
        """Refuse what another "encoder" or "text_encoder" made."""
        own = getattr(self, kind)
        if (own and own.fingerprint) != (other and other.fingerprint):
            has, got = (
                f"{one.name} ({one.fingerprint})" if one else "unrecorded" for one in (own, other)
            )
            raise ValueError(f"the model's {kind} is {has}, but that of this input is {got}")

    def save(self, path: str | os.PathLike[str]) -> None:
        fields = vars(self) | {"configuration": asdict(self.configuration)}
        fields["is_signed"] = self.predictor.generator.is_signed
        del fields["predictor"]
        _FORMAT.write_tensors(Path(path), self.predictor.state_dict(), fields)

    def __repr__(self) -> str:
        return f"Model({len(self.seen_names)} seen classes, shift={self.shift:.3g})"


def check_no_twins(twins: np.ndarray, names: list[str]) -> None:
    for first, second in np.argwhere(np.triu(twins, 1))[:1]:
        raise ValueError(
            f"{names[first]!r} and {names[second]!r} have equal or proportional attributes, so the "
            "second would never be predicted; tell them apart, or make them one class"
        )


def _of_width(matrix: np.ndarray, name: str, width: int) -> np.ndarray:
    if matrix.shape[1] != width:
        raise ValueError(f"{name} has {matrix.shape[1]} columns, but the model takes {width}")
    return matrix


def load_model(path: str | os.PathLike[str]) -> Model:
    weights, fields = _FORMAT.read_tensors(Path(path))
    with reading(path, "an E-PGN model"), torch.random.fork_rng(devices=[]):
        size, seen = len(weights["scaling.offset"]), weights["seen"]
        configuration = Configuration.from_stored(fields.pop("configuration"))
        generator = Generator(seen.shape[1], size, configuration, fields.pop("is_signed"))
        scaling = SCALINGS[configuration.scaling](size)
        predictor = Predictor(generator, scaling, seen, weights.get("scales"))
        predictor.load_state_dict(weights)
        for kind in ("encoder", "text_encoder"):
            fields[kind] = fields[kind] and Identity(*fields[kind])
        return Model(predictor, **fields)
