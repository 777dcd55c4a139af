"""Base learners: trained backbones and pretrained encoders, and their cached features."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sparse_select.plugins import require_memory

from ..common.encoders import decoded_batches, image_encoder
from ..common.images import Encoded
from ..common.runtime import pick_device, progress
from ..common.settings import listed
from ..common.storage import Format, digest
from .network import Backbone
from .selections import ALL, ClassSelection, load_selection
from .workspace import Workspace

LEARNER_FORMAT = Format("AS3 learner", 1)
_FEATURES_FORMAT = Format("AS3 feature cache", 1)
_BATCH = 256
# The default encoders, and their weights where no data can tell. Chosen on validation classes.
PRETRAINED = {"facebook/dinov2-small": 1.0, "microsoft/resnet-50": 0.5}


class Trained:
    """A backbone that `train` saved. `name` is its domain, and it has seen `classes` of it."""

    def __init__(self, path: Path, device: torch.device) -> None:
        weights, fields = LEARNER_FORMAT.read_tensors(path)
        self.name, self.classes = fields["domain"], set(fields["classes"])
        self.key = digest(*(weights[name].numpy() for name in sorted(weights)))
        self._size, self._width = fields["training"]["image_size"], fields["training"]["width"]
        self.cache_key = digest(self.key, self._size)
        self._backbone = Backbone(self._width)
        self._backbone.load_state_dict(weights)
        self._backbone.to(device, memory_format=torch.channels_last)

    def encode(self, images: Iterable[Encoded]) -> Tensor:
        batches = decoded_batches(images, lambda image: image.pixels(self._size), _BATCH)
        return torch.cat([self._backbone.embed(np.stack(b), np.arange(len(b))) for b in batches])

    def encode_classes(self, workspace: Workspace, domain: str, classes: Sequence[int]) -> Tensor:
        rows = workspace.domain(domain).rows(classes)
        purpose = f"Holding the features of {domain} (max_images would limit them)"
        require_memory(3 * 4 * rows.size * 8 * self._width, purpose)
        return self._backbone.embed(workspace.pixels(domain, self._size).images, rows)


class Pretrained:
    def __init__(self, name: str, device: torch.device) -> None:
        self._encoder = image_encoder(name, device)
        self.name, self.key = self._encoder.identity

    @property
    def cache_key(self) -> str:
        return f"unit {self._encoder.cache_key}"

    def encode(self, images: Iterable[Encoded]) -> Tensor:
        return functional.normalize(self._encoder.encode(images))

    def encode_classes(self, workspace: Workspace, domain: str, classes: Sequence[int]) -> Tensor:
        source = workspace.domain(domain)
        label, total = f"{self.name} on {domain}", source.rows(classes).size
        images = source.images(classes)
        return self.encode(progress(images, label, workspace.verbose, total=total, unit="image"))


Learner = Trained | Pretrained


def cached_features(
    workspace: Workspace, learner: Learner, domain: str, classes: Sequence[int]
) -> Tensor:
    """Unit features of the images of `classes`, class after class."""
    key = digest(learner.key, workspace.domain(domain).fingerprint, classes)
    path = workspace.work / "cache" / domain / "features" / f"{key}.safetensors"
    if path.exists():
        return _FEATURES_FORMAT.read_tensors(path)[0]["features"]
    features = learner.encode_classes(workspace, domain, classes)
    _FEATURES_FORMAT.write_tensors(path, {"features": features}, {})
    return features


def trained_learners(work: Path, selection: ClassSelection, device: torch.device) -> list[Trained]:
    if not selection.learners:
        raise ValueError(f"the selection {selection.name} has no learners yet; train it first")
    return [Trained(work / "learners" / file, device) for file in selection.learners.values()]


def chosen_learners(
    pretrained: Sequence[str] | str,
    work: str | os.PathLike[str] | None,
    selection: str,
    device: str | torch.device | None,
) -> list[Learner]:
    """Those of `selection` in `work`, and the `pretrained` ones. With neither, the defaults."""
    if work is None and selection != ALL:
        raise ValueError(f"the selection {selection!r} needs the work folder that holds it")
    device, learners = pick_device(device), list[Learner]()
    if work is not None:
        learners += trained_learners(Path(work), load_selection(Path(work), selection), device)
    names = listed(pretrained) or (() if learners else PRETRAINED)
    return learners + [Pretrained(name, device) for name in names]


def prior_weights(learners: Sequence[Learner]) -> np.ndarray:
    """Equal, unless the learners are the default ones."""
    names = [learner.name for learner in learners]
    return np.array([PRETRAINED[name] if {*names} == {*PRETRAINED} else 1.0 for name in names])
