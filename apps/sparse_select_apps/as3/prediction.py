"""Label images from a few labelled ones."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..common import prediction
from ..common.features import encode_files, warn_of_unreadable
from ..common.images import Encoded, class_folders, holds_images, images_in
from .adaptation import ADAPTATIONS, MAPS, adapted_scores
from .learners import chosen_learners, prior_weights
from .prototypes import Support, rows_of
from .selections import ALL
from .transduction import FEWEST_CLASSES_FOR_MARGINS, FEWEST_QUERIES, margin_weights, refined_scores
from .weighting import Weighting, learner_weights

# Logits are the whitened cosines times scale * shots^power, as fitted on validation classes.
_SCALE, _POWER, _MOST_SHOTS = 8.5, 0.28, 16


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
    transductive: bool | None = None,
    min_confidence: float = 0.0,
    cache: bool = True,
    device: str | torch.device | None = None,
    verbose: bool = False,
) -> Prediction:
    """Give each of `images`, a folder or a file, one of the class folders in `labelled`.

    The learners are the `pretrained` models and those of `selection` in `work`. With neither, they
    are DINOv2-small and ResNet-50. `adaptation` is "whiten", "url" or "none".

    If `transductive`, 20 or more images also learn from each other, so a label can depend on the
    others. That assumes that each is of some class, so it is the default only without
    `min_confidence`, below which a label is None. `cache` keeps the features on disk.
    """
    if adaptation not in ADAPTATIONS:
        raise ValueError(f"adaptation must be one of {', '.join(ADAPTATIONS)}, not {adaptation!r}")
    prediction.check_min_confidence(min_confidence)
    classes, asked = _inputs(Path(labelled), Path(images))
    learners = chosen_learners(pretrained, work, selection, device)
    label_of = {image.name: label for label, own in enumerate(classes.values()) for image in own}
    everything = list(dict.fromkeys([*map(Encoded, label_of), *asked]))
    found = encode_files(learners, everything, cache, verbose)
    row_of = {file: row for row, file in enumerate(found.files)}
    for name, own in [*classes.items(), (str(images), asked)]:
        if not any(image.name in row_of for image in own):
            errors = "; ".join(found.unreadable.values())
            raise ValueError(f"no image of {name} can be read: {errors}")
    warn_of_unreadable(found.unreadable)
    shots = [file for file in label_of if file in row_of]
    files = [image.name for image in asked if image.name in row_of]
    known, queries = (
        rows_of(found.tables, np.array([row_of[f] for f in own])) for own in (shots, files)
    )
    support = Support.of(known, np.array([label_of[file] for file in shots]))
    transductive = not min_confidence if transductive is None else transductive
    scores, confidences, weights = classify(
        support, queries, prior_weights(learners), adaptation, weighting, transductive
    )
    return Prediction(
        files=files,
        classes=list(classes),
        scores=scores,
        weights={one.name: float(weight) for one, weight in zip(learners, weights, strict=True)},
        confidences=confidences,
        min_confidence=min_confidence,
        unreadable=found.unreadable,
    )


def _inputs(labelled: Path, images: Path) -> tuple[dict[str, list[Encoded]], list[Encoded]]:
    classes, asked = class_folders(labelled), images_in(images)
    if images.is_dir() and labelled.resolve() in images.resolve().parents:
        raise ValueError(f"{images} is inside {labelled}, so it would be a class; move it out")
    if len(classes) < 2:
        raise ValueError(f"{labelled} needs at least 2 class folders, but has only {min(classes)}")
    if holds_images(labelled):
        warnings.warn(
            f"left out: the images in {labelled} that are in no class folder", stacklevel=3
        )
    return classes, asked


def classify(
    support: Support,
    queries: Sequence[Tensor],
    priors: np.ndarray,
    adaptation: str = "whiten",
    weighting: Weighting | None = None,
    transductive: bool = True,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scores, the confidence in each best class, and the learners' weights."""
    transductive = transductive and len(queries[0]) >= FEWEST_QUERIES
    has_margins = transductive and len(support.members) >= FEWEST_CLASSES_FOR_MARGINS
    (weights,) = learner_weights([support], weighting)
    weights *= margin_weights(support, queries) if has_margins else priors
    weights /= weights.max()

    def scored(adaptation: str) -> Tensor:
        if not transductive or adaptation == "none":
            return adapted_scores(adaptation, support, weights, queries)
        shots, asked = MAPS[adaptation](support, weights, queries)
        return refined_scores(shots, support.members, asked)

    whitened = scored("whiten")
    scores = whitened if adaptation == "whiten" else scored(adaptation)
    shots = min(float(support.members.sum(1).log().mean().exp()), _MOST_SHOTS)
    chances = (_SCALE * shots**_POWER * whitened.double()).softmax(1)
    return scores.numpy(), chances.gather(1, scores.argmax(1, keepdim=True))[:, 0].numpy(), weights
