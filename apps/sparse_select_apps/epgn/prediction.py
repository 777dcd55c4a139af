"""Classify into classes that are given only by their attributes or descriptions."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import sparse_select as ss

from ..common.encoders import image_encoder
from ..common.features import encode_files, warn_of_unreadable
from ..common.images import images_in
from ..common.prediction import Prediction, check_min_confidence
from ..common.runtime import pick_device
from .classes import Attributes, Classes, Descriptions, described_classes, spelt_as_in
from .data_files import read_npz
from .model import Model


def predict(
    model: Model,
    images: str | os.PathLike[str] | None = None,
    *,
    features: str | os.PathLike[str] | None = None,
    attributes: Attributes | None = None,
    descriptions: Descriptions | None = None,
    with_seen: bool = False,
    shift: float | None = None,
    min_confidence: float = 0.0,
    cache: bool = True,
    encoder: str | None = None,
    text_encoder: str | None = None,
    device: str | torch.device | None = None,
    verbose: bool = False,
) -> Prediction:
    """Label `images`, a folder or a file, or else the rows of a file of `features`.

    `with_seen` adds the model's own classes to those given. `encoder` and `text_encoder` say where
    the model's encoders are, if they have moved. `shift` replaces the model's handicap on the seen
    classes. Below `min_confidence`, a label is None. `cache` keeps the images' features on disk.
    """
    check_min_confidence(min_confidence)
    if min_confidence and model.sharpness is None:
        raise ValueError("min_confidence needs a calibrated model; train it again with calibrate")
    if shift is not None and not np.isfinite(shift):
        raise ValueError(f"shift must be finite, not {shift}")
    if (images is None) == (features is None):
        raise ValueError("give either images or features")
    if (descriptions is not None) != bool(model.text_encoder):
        kind = "descriptions" if model.text_encoder else "attributes"
        raise ValueError(f"the model was trained on {kind}, so give the classes as {kind}")
    device = pick_device(device)
    text_encoder = text_encoder or getattr(model.text_encoder, "name", "")
    classes = described_classes(attributes, descriptions, text_encoder, device)
    model.check_encoder("text_encoder", classes.text_encoder)
    names, vectors = classes.names, _in_models_order(model, classes)
    known = spelt_as_in(model.seen_names, names)
    seen = model.has_seen(vectors) | np.isin(known, model.seen_names)
    if with_seen:
        others = ~np.isin(model.seen_names, known)
        names = names + np.array(model.seen_names)[others].tolist()
        vectors = np.concatenate([vectors, model.seen_attributes[others]])
        seen = np.pad(seen, (0, others.sum()), constant_values=True)

    model.check_distinct(vectors, names)

    unreadable: dict[str, str] = {}
    if images is not None:
        if not model.encoder:
            raise ValueError("the model's data recorded no encoder, so give features, not images")
        asked = images_in(Path(images))
        network = image_encoder(encoder or model.encoder.name, device)
        model.check_encoder("encoder", network.identity)
        files, _, (table,), unreadable = encode_files([network], asked, cache, verbose)
        warn_of_unreadable(unreadable)
        rows = table.numpy()
    else:
        rows, files = _read_features(model, Path(features or ""))
    scores = (model if shift is None else replace(model, shift=shift)).scores(rows, vectors, seen)
    return Prediction(
        files,
        names,
        scores,
        confidences=model.confidences(scores, seen),
        min_confidence=min_confidence,
        unreadable=unreadable,
    )


def _in_models_order(model: Model, classes: Classes) -> np.ndarray:
    own, given = model.attribute_names, classes.attribute_names
    given = own and given and spelt_as_in(own, given)
    if own and given and own != given:
        if odd := set(own) ^ set(given):
            side = "model" if min(odd) in own else "table"
            raise ValueError(f"the attribute {min(odd)!r} is only in the {side}")
        if len(set(own)) != len(own) or len(given) != len(own):
            raise ValueError("attributes share a name, so they must be in the model's order")
        return classes.vectors[:, [given.index(name) for name in own]]
    return classes.vectors


def _read_features(model: Model, path: Path) -> tuple[np.ndarray, list[str]]:
    if path.suffix.lower() == ".npz":
        fields = read_npz(path, ("features",))
        rows, names, origin = fields["features"], None, fields.get("encoder")
    else:
        table = ss.read_table(path)
        rows, names, origin = table.values, table.row_names, None
    model.check_encoder("encoder", origin)
    return rows, list(names or map(str, range(len(rows))))
