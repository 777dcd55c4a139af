"""A trained model: prediction, and its file."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor, nn

from ..common.encoders import Identity
from ..common.storage import Format, reading
from .configuration import Configuration
from .data import finite_matrix, unit_attributes
from .networks import Generator, closeness
from .scaling import SCALINGS, Scaling

_FORMAT = Format("E-PGN model", 1)
_BATCH = 4096
_SAME_VECTOR = 1e-4


class Predictor(nn.Module):
    """The scaling, G, and the attributes of the classes that it was trained on."""

    def __init__(self, generator: Generator, scaling: Scaling, seen: Tensor) -> None:
        super().__init__()
        self.generator, self.scaling, self.seen = generator, scaling, nn.Buffer(seen)

    @torch.no_grad()
    def forward(self, features: np.ndarray, attributes: np.ndarray) -> np.ndarray:
        prototypes = self.generator(torch.tensor(attributes), self.seen)
        batches = (features[start : start + _BATCH] for start in range(0, len(features), _BATCH))
        scaled = (self.scaling(torch.tensor(batch)) for batch in batches)
        settings = self.generator.configuration
        return torch.cat([closeness(batch, prototypes, settings) for batch in scaled]).numpy()


@dataclass(frozen=True, eq=False)
class Model:
    """Classifies features into any classes that have attributes.

    Attributes:
        shift: What calibration takes from the scores of the seen classes.
        seen_names: The classes that it was trained on.
        encoder: What made its features, if the data recorded that; likewise `text_encoder`.
        split: A digest of which images it was trained on.
        request: A digest of those images' values and of the configuration.
    """

    predictor: Predictor
    shift: float
    seen_names: list[str]
    attribute_names: list[str] | None
    encoder: Identity | None
    text_encoder: Identity | None
    split: str
    request: str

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
        return self.scores(features, attributes, seen).argmax(1)

    def has_seen(self, attributes: np.ndarray) -> np.ndarray:
        return cdist(self._checked(attributes), self.seen_attributes).min(1) < _SAME_VECTOR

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


def _of_width(matrix: np.ndarray, name: str, width: int) -> np.ndarray:
    if matrix.shape[1] != width:
        raise ValueError(f"{name} has {matrix.shape[1]} columns, but the model takes {width}")
    return matrix


def load_model(path: str | os.PathLike[str]) -> Model:
    weights, fields = _FORMAT.read_tensors(Path(path))
    with reading(path, "an E-PGN model"), torch.random.fork_rng(devices=[]):
        size, seen = len(weights["scaling.offset"]), weights["seen"]
        configuration = Configuration(**fields.pop("configuration"))
        generator = Generator(seen.shape[1], size, configuration, fields.pop("is_signed"))
        predictor = Predictor(generator, SCALINGS[configuration.scaling](size), seen)
        predictor.load_state_dict(weights)
        for kind in ("encoder", "text_encoder"):
            fields[kind] = fields[kind] and Identity(*fields[kind])
        return Model(predictor, **fields)
