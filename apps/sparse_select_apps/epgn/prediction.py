"""Classify into classes that are given only by their attributes or descriptions."""

import os
from pathlib import Path

import numpy as np
import torch

import sparse_select as ss

from ..common.encoders import image_encoder
from ..common.images import images_in
from ..common.prediction import Prediction
from ..common.runtime import pick_device, progress
from .classes import Attributes, Classes, Descriptions, described_classes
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
    encoder: str | None = None,
    text_encoder: str | None = None,
    device: str | torch.device | None = None,
    verbose: bool = False,
) -> Prediction:
    """Label `images`, a folder or a file, or else the rows of a file of `features`.

    `with_seen` adds the model's own classes to those given. `encoder` and `text_encoder` say where
    the model's encoders are, if they have moved.
    """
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
    seen = model.has_seen(vectors) | np.isin(names, model.seen_names)
    if with_seen:
        others = ~np.isin(model.seen_names, names)
        names = names + np.array(model.seen_names)[others].tolist()
        vectors = np.concatenate([vectors, model.seen_attributes[others]])
        seen = np.pad(seen, (0, others.sum()), constant_values=True)

    if images is not None:
        if not model.encoder:
            raise ValueError("the model's data recorded no encoder, so give features, not images")
        files = images_in(Path(images))
        network = image_encoder(encoder or model.encoder.name, device)
        model.check_encoder("encoder", network.identity)
        rows = network.encode(progress(files, "encoding", verbose, unit="image")).numpy()
        return Prediction([file.name for file in files], names, model.scores(rows, vectors, seen))
    rows, labels = _read_features(model, Path(features or ""))
    return Prediction(labels, names, model.scores(rows, vectors, seen))


def _in_models_order(model: Model, classes: Classes) -> np.ndarray:
    own, given = model.attribute_names, classes.attribute_names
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
