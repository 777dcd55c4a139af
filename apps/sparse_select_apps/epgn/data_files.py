"""Datasets on disk: our .npz, and the two MATLAB files of xlsa17."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from sparse_select.plugins import atomic_writer

from ..common.encoders import Identity
from ..common.storage import Format, reading
from .data import Dataset

_FORMAT = Format("E-PGN dataset", 1)
_REQUIRED = ("features", "labels", "attributes")
_OPTIONAL = (
    "trainval",
    "test_seen",
    "test_unseen",
    "val",
    "class_names",
    "attribute_names",
    "attribute_scales",
)
_ENCODERS = ("encoder", "text_encoder")
_XLSA_SPLITS = ("trainval", "test_seen", "test_unseen")


def load_dataset(
    path: str | os.PathLike[str], splits: str | os.PathLike[str] | None = None
) -> Dataset:
    """Read a .npz file, or xlsa17's folder or `res101.mat`.

    `splits` replaces the `att_splits.mat` beside that, as CUB's `sent_splits.mat` does.
    """
    path = Path(path) / "res101.mat" if Path(path).is_dir() else Path(path)
    if path.suffix.lower() == ".mat":
        splits = Path(splits or path.with_name("att_splits.mat"))
        fields, origin = _read_xlsa(path, splits), f"{path} with {splits}"
    elif splits:
        raise ValueError(f"a splits file goes with xlsa17's res101.mat, not with {path}")
    else:
        fields, origin = read_npz(path, _REQUIRED), str(path)
    try:
        return Dataset(**fields)
    except ValueError as error:
        raise ValueError(f"{origin}: {error}") from None


def save_dataset(data: Dataset, path: str | os.PathLike[str]) -> None:
    fields = {name: getattr(data, name) for name in (*_REQUIRED, *_OPTIONAL, *_ENCODERS)}
    arrays = {name: value for name, value in fields.items() if value is not None}
    with atomic_writer(path) as file:
        np.savez(file, allow_pickle=False, format=_FORMAT.name, version=_FORMAT.version, **arrays)


def _require(path: Path, keys: tuple[str, ...], found: Any) -> None:
    if missing := [key for key in keys if key not in found]:
        present = ", ".join(key for key in found if not key.startswith("__")) or "nothing"
        raise ValueError(f"{path} has no array {missing[0]!r}; it has {present}")


def read_npz(path: Path, required: tuple[str, ...]) -> dict[str, Any]:
    """`Dataset`'s fields, as far as the file has them."""
    with reading(path, "a .npz file"), path.open("rb") as file, np.lib.npyio.NpzFile(file) as npz:
        present = list(npz)
        known = (*_REQUIRED, *_OPTIONAL, *_ENCODERS, "feature_scale", "feature_offset", "version")
        fields = {key: npz[key] for key in known if key in npz}
    _require(path, required, present)
    version = np.ravel(fields.pop("version", 1)).tolist()[0]
    _FORMAT.checked(path, {"format": _FORMAT.name, "version": version})
    with reading(path, "a dataset"):
        if "feature_scale" in fields or "feature_offset" in fields:
            scale, offset = fields.pop("feature_scale", 1), fields.pop("feature_offset", 0)
            fields["features"] = fields["features"].astype(np.float32) * scale + offset
        for key in {"class_names", "attribute_names"} & fields.keys():
            fields[key] = fields[key].astype(str).ravel()
        encoders = {key: Identity(*fields[key].tolist()) for key in _ENCODERS if key in fields}
    return fields | encoders


def _read_mat(path: Path, required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, Any]:
    with path.open("rb") as file, reading(path, "a MATLAB file"):
        present = [name for name, *_ in scipy.io.whosmat(file)]
        arrays = scipy.io.loadmat(file, variable_names=[*required, *optional])
    _require(path, required, present)
    return arrays


def _read_xlsa(path: Path, splits_path: Path) -> dict[str, Any]:
    keys = ("att", *(f"{name}_loc" for name in _XLSA_SPLITS))
    splits = _read_mat(splits_path, keys, ("val_loc", "allclasses_names"))
    images = _read_mat(path, ("features", "labels"), ())
    with reading(splits_path, "xlsa17's splits"):
        # MATLAB counts from 1, and unsigned zeros must not wrap around.
        parts = (name for name in (*_XLSA_SPLITS, "val") if f"{name}_loc" in splits)
        fields: dict[str, Any] = {name: splits[f"{name}_loc"] - 1.0 for name in parts}
        if "allclasses_names" in splits:
            cells = splits["allclasses_names"].ravel()
            fields["class_names"] = [str(np.ravel(cell)[0]).strip() for cell in cells]
    arrays = images["features"].T, images["labels"] - 1.0, splits["att"].T
    return fields | dict(zip(_REQUIRED, arrays, strict=True))
