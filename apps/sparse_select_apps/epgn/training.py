"""From a dataset to a calibrated model."""

import os
from dataclasses import asdict
from pathlib import Path

import torch

from ..common.checkpoints import SECONDS_BETWEEN_SAVES
from ..common.runtime import pick_device, say
from ..common.storage import Format, digest
from .configuration import Configuration
from .data import Dataset
from .fitting import fit
from .metrics import curve_on_tests
from .model import Model, load_model

_SHIFT_FORMAT = Format("E-PGN calibration", 1)


def split_digest(data: Dataset) -> str:
    return digest(data.trainval, data.labels[data.trainval])


def train(
    data: Dataset,
    configuration: Configuration | None = None,
    *,
    path: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    save_every: float = SECONDS_BETWEEN_SAVES,
    device: str | torch.device | None = None,
    verbose: bool = False,
) -> Model:
    """Train on `data.trainval`. Calibration first trains a model without the validation classes.

    Given a `path`, the model is saved there. An interrupted run then continues from its checkpoint,
    and a finished one is not repeated. Any other file there is kept, unless `overwrite`.
    """
    settings, device = configuration or Configuration(), pick_device(device)
    training = data.training()
    names = [data.class_names[index] for index in data.seen]
    record = names, data.attribute_names, data.encoder, data.text_encoder, split_digest(data)
    request = digest(*training, data.val, record, asdict(settings))
    drafts: dict[str, Path] = {}
    if path:
        path = Path(path)
        if finished := _finished(path, request):
            say(f"{path} is already trained", verbose)
            return finished
        if path.is_dir() or (path.exists() and not overwrite):
            raise FileExistsError(f"{path} holds something else; choose another name, or overwrite")
        path.parent.mkdir(parents=True, exist_ok=True)
        stages = ("calibration", "shift", "training")
        drafts = {one: path.with_name(f"{path.name}.{request}.{one}") for one in stages}

    shift = 0.0
    if drafts and drafts["shift"].exists():
        shift = _SHIFT_FORMAT.read_json(drafts["shift"])["shift"]
    elif settings.calibrate:
        inner, draft = data.validation(settings.seed), drafts.get("calibration")
        trial = fit(inner.training(), settings, device, draft, save_every, "calibrating", verbose)
        shift = curve_on_tests(inner, trial).best_shift()
        if drafts:
            _SHIFT_FORMAT.write_json(drafts["shift"], {"shift": shift})
    final = fit(training, settings, device, drafts.get("training"), save_every, "training", verbose)
    model = Model(final, shift, *record, request)
    if path:
        model.save(path)
    for draft in drafts.values():
        draft.unlink(missing_ok=True)
    return model


def _finished(path: Path, request: str) -> Model | None:
    try:
        model = load_model(path) if path.exists() else None
    except ValueError:
        return None
    return model if model and model.request == request else None
