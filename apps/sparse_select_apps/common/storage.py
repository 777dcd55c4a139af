"""Versioned files: JSON, and tensors with JSON beside them. Nothing is pickled."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.torch
from torch import Tensor

from sparse_select.plugins import atomic_writer

Fields = dict[str, Any]


class Format(NamedTuple):
    """`migrations[i]` turns the fields of version `i + 1` into those of the next."""

    name: str
    version: int
    migrations: tuple[Callable[[Fields], Fields], ...] = ()

    def write_json(self, path: Path, fields: Fields) -> None:
        text = json.dumps(self._stamped(fields), indent=1, allow_nan=False)
        _write(path, text.encode() + b"\n")

    def read_json(self, path: Path) -> Fields:
        return self.checked(path, read_json(path))

    def write_tensors(self, path: Path, tensors: Mapping[str, Tensor], fields: Fields) -> None:
        dense = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        metadata = {"fields": json.dumps(self._stamped(fields))}
        _write(path, safetensors.torch.save(dense, metadata))

    def read_tensors(self, path: Path) -> tuple[dict[str, Tensor], Fields]:
        with reading(path, f"an {self.name} file"), safetensors.safe_open(path, "pt") as file:
            fields = json.loads((file.metadata() or {}).get("fields", "{}"))
            # Copies, as mapped tensors would change when another file is copied over this one.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        return tensors, self.checked(path, fields)

    def checked(self, path: Path, fields: Any) -> Fields:
        """`fields` less their stamp, which must be this format's, migrated to this version."""
        if not isinstance(fields, dict) or fields.get("format") != self.name:
            raise ValueError(f"{path} is not an {self.name} file")
        if fields.get("version") not in range(1, self.version + 1):
            raise ValueError(
                f"{path} has version {fields.get('version')} of its format, and this release "
                f"reads up to {self.version}; upgrade sparse-select"
            )
        own = {key: value for key, value in fields.items() if key not in ("format", "version")}
        for migrate in self.migrations[fields["version"] - 1 :]:
            own = migrate(own)
        return own

    def _stamped(self, fields: Fields) -> Fields:
        return {"format": self.name, "version": self.version, **fields}


@contextmanager
def reading(path: object, kind: str) -> Iterator[None]:
    """Name the file in whatever its parser raises."""
    try:
        yield
    except (MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # Each parser has its own types, which depend on the damage.
        raise ValueError(f"cannot read {path} as {kind}: {error}") from error


def read_json(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(path.read_bytes())


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_writer(path) as file:
        file.write(content)


def file_digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: Any) -> str:
    """A short name for arrays and for values that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            state.update(json.dumps(part, sort_keys=True).encode())
    return state.hexdigest()[:16]
