"""Label images from a few labelled ones."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ..common import prediction
from ..common.images import class_folders, images_in
from ..common.runtime import pick_device, progress
from ..common.settings import listed
from .adaptation import CLASSIFIERS
from .learners import Learner, Pretrained, trained_learners
from .prototypes import Support
from .selections import ALL, load_selection
from .weighting import Weighting, learner_weights

PRETRAINED = ("facebook/dinov2-small", "microsoft/resnet-50")


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(prediction.Prediction):
    """Its `scores` are cosines, and `weights` are by learner."""

    weights: dict[str, float]


def predict(
    labelled: str | os.PathLike[str],
    images: str | os.PathLike[str],
    *,
    pretrained: Sequence[str] | str = (),
    work: str | os.PathLike[str] | None = None,
    selection: str = ALL,
    adaptation: str = "whiten",
    weighting: Weighting | None = None,
    device: str | torch.device | None = None,
    verbose: bool = False,
) -> Prediction:
    """Give each of `images`, a folder or a file, one of the class folders in `labelled`.

    The learners are the `pretrained` models and those of `selection` in `work`. With neither, they
    are DINOv2-small and ResNet-50. `adaptation` is "whiten", "url" or "none".
    """
    if adaptation not in CLASSIFIERS:
        raise ValueError(f"adaptation must be one of {', '.join(CLASSIFIERS)}, not {adaptation!r}")
    classes, asked = class_folders(Path(labelled)), images_in(Path(images))
    if Path(images).is_dir() and Path(images).resolve().parent == Path(labelled).resolve():
        raise ValueError(f"{images} is inside {labelled}, so it would be a class; move it out")
    if len(classes) < 2:
        raise ValueError(f"{labelled} needs at least 2 class folders, but has only {min(classes)}")
    if work is None and selection != ALL:
        raise ValueError(f"the selection {selection!r} needs the work folder that holds it")
    device, learners = pick_device(device), list[Learner]()
    if work is not None:
        learners += trained_learners(Path(work), load_selection(Path(work), selection), device)
    names = listed(pretrained) or (() if learners else PRETRAINED)
    learners += [Pretrained(name, device) for name in names]

    shots = [image for own in classes.values() for image in own]
    labels = np.arange(len(classes)).repeat([len(own) for own in classes.values()])
    features = [
        learner.encode(progress([*shots, *asked], learner.name, verbose, unit="image"))
        for learner in learners
    ]
    support = Support.of([own[: len(shots)] for own in features], labels)
    queries = [own[len(shots) :] for own in features]
    (weights,) = learner_weights([support], weighting)
    scores = CLASSIFIERS[adaptation](support, weights, queries).numpy()
    return Prediction(
        files=[image.name for image in asked],
        classes=list(classes),
        scores=scores,
        weights={one.name: float(weight) for one, weight in zip(learners, weights, strict=True)},
    )
