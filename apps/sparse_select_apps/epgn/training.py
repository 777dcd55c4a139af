"""From a dataset to a calibrated model."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from ..common.checkpoints import SECONDS_BETWEEN_SAVES
from ..common.encoders import Identity
from ..common.runtime import pick_device, say
from ..common.storage import Format, digest
from .calibration import Calibration, calibrated, folds_of
from .configuration import Configuration
from .data import Dataset
from .fitting import fit, scales_of
from .metrics import scores_on_tests
from .model import Model, load_model

_SHIFT_FORMAT = Format("E-PGN calibration", 2, (lambda fields: fields | {"sharpness": None},))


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
    if not path:
        return _train(data, settings, device, None, save_every, verbose)
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with _only_trainer_of(path):
        # A run that version 1 finished or began goes on under its defaults.
        for own in [settings] if overwrite else [settings, settings.before_new_defaults()]:
            request = _request(data, own)
            if finished := _finished(path, request):
                remark = (
                    "" if own == settings else ", under earlier defaults; overwrite it to renew it"
                )
                say(f"{path} is already trained{remark}", verbose)
                return finished
            if _drafts(path, request):
                settings = own
                break
        if path.is_dir() or (path.exists() and not overwrite):
            raise FileExistsError(f"{path} holds something else; choose another name, or overwrite")
        model = _train(data, settings, device, path, save_every, verbose)
        model.save(path)
        for draft in _drafts(path, model.request):
            draft.unlink()
    return model


def _train(
    data: Dataset,
    settings: Configuration,
    device: torch.device,
    path: Path | None,
    save_every: float,
    verbose: bool,
) -> Model:
    request = _request(data, settings)

    def draft(stage: str) -> Path | None:
        return path and path.with_name(f"{path.name}.{request}.{stage}")

    calibration, stored = Calibration(), draft("shift")
    if stored and stored.exists():
        calibration = Calibration(**_SHIFT_FORMAT.read_json(stored))
    elif settings.calibrate:
        trials = []
        for number, fold in enumerate(folds_of(data, settings)):
            own = draft(f"calibration{number or ''}")
            trial = fit(fold, settings, device, own, save_every, "calibrating", verbose)
            trials.append(scores_on_tests(fold, trial))
        calibration = calibrated(trials)
        if stored:
            _SHIFT_FORMAT.write_json(stored, calibration._asdict())
    final = fit(data, settings, device, draft("training"), save_every, "training", verbose)
    return Model(final, calibration.shift, *_record(data), request, calibration.sharpness)


def _record(data: Dataset) -> tuple[list[str], Any, Identity | None, Identity | None, str]:
    names = [data.class_names[index] for index in data.seen]
    return names, data.attribute_names, data.encoder, data.text_encoder, split_digest(data)


def _request(data: Dataset, settings: Configuration) -> str:
    scales = [] if scales_of(data, settings) is None else [data.attribute_scales]
    return digest(*data.training(), data.val, _record(data), settings.stored(), *scales)


def _drafts(path: Path, request: str) -> list[Path]:
    return list(path.parent.glob(f"{glob.escape(path.name)}.{request}.*"))


@contextmanager
def _only_trainer_of(path: Path) -> Iterator[None]:
    """Two runs would both find the name free, and the later would replace the other's model."""
    if not os.access(path.parent, os.W_OK):  # A finished model can still be found there.
        yield
        return
    name = path.with_name(f".{path.name}.lock")
    try:
        lock = FileLock(name).acquire(blocking=False)
    except Timeout:
        raise FileExistsError(f"another run is training {path}; choose another name") from None
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):
                name.unlink()


def _finished(path: Path, request: str) -> Model | None:
    try:
        model = load_model(path) if path.exists() else None
    except ValueError:
        return None
    return model if model and model.request == request else None
