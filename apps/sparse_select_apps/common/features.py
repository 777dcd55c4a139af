"""Encode a user's images once, and go on past those that cannot be read."""

import os
import sqlite3
import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from sparse_select.plugins import printable

from .images import Encoded
from .runtime import progress
from .storage import file_digest

_FILE = "features-1.sqlite"  # The number is the format's version.
_IMAGES_AT_ONCE = 64


class Encoder(Protocol):
    name: str

    @property
    def cache_key(self) -> str:
        """A digest of all that decides the features."""

    def encode(self, images: Iterable[Encoded]) -> Tensor: ...


class Features(NamedTuple):
    files: list[str]  # Those that could be read,
    digests: list[str]  # the digests of their bytes,
    tables: list[Tensor]  # and for each encoder their features.
    unreadable: dict[str, str]  # Each other file, and its error.


def encode_files(
    encoders: Sequence[Encoder], images: Sequence[Encoded], cache: bool, verbose: bool
) -> Features:
    """The cache knows an image by its bytes, so a moved or copied one is not encoded again."""
    digests, unreadable = {}, {}
    for image in images:
        try:
            digests[image.name] = file_digest(image.name)
        except OSError as error:
            unreadable[image.name] = str(error)
    found = []
    with closing(_connect(cache)) as store:
        for encoder in encoders:
            key, query = encoder.cache_key, "SELECT vector FROM features WHERE key = ?"
            vectors, missing = {}, {}
            for name, content in digests.items():
                if row := store.execute(query, [key + content]).fetchone():
                    vectors[content] = np.frombuffer(row[0], "<f4")
                elif name not in unreadable:
                    missing[name] = content
            names = list(missing)
            for first in progress(range(0, len(names), _IMAGES_AT_ONCE), encoder.name, verbose):
                encoded = _encode(encoder, names[first : first + _IMAGES_AT_ONCE], unreadable)
                new = {missing[name]: vector for name, vector in encoded.items()}
                vectors |= new
                with suppress(sqlite3.OperationalError), store:  # A full disk only costs time.
                    rows = [(key + content, vector.tobytes()) for content, vector in new.items()]
                    store.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", rows)
            found.append(vectors)
    files = [image.name for image in images if image.name not in unreadable]
    if not files:
        raise ValueError("; ".join(unreadable.values()))
    contents = [digests[name] for name in files]
    tables = [torch.from_numpy(np.stack([own[content] for content in contents])) for own in found]
    return Features(files, contents, tables, unreadable)


def _encode(
    encoder: Encoder, names: list[str], unreadable: dict[str, str]
) -> dict[str, np.ndarray]:
    try:
        vectors = encoder.encode(map(Encoded, names)).numpy().astype("<f4")
    except ValueError:
        for name in names:
            try:
                Encoded(name).decode(least_side=256)
            except ValueError as error:
                unreadable[name] = str(error)
        if (readable := [name for name in names if name not in unreadable]) == names:
            raise
        return _encode(encoder, readable, unreadable) if readable else {}
    return dict(zip(names, vectors, strict=True))


def _connect(cache: bool) -> sqlite3.Connection:
    path: Path | str = ":memory:"
    try:
        if cache:
            folder = Path(
                os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sparse-select"
            )
            path = folder / _FILE
            folder.mkdir(0o700, parents=True, exist_ok=True)
        store = sqlite3.connect(path, timeout=60)
        store.execute("CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, vector BLOB)")
    except (OSError, sqlite3.DatabaseError) as error:
        warnings.warn(f"features are not cached, as {path} cannot be used: {error}", stacklevel=3)
        return _connect(cache=False)
    return store


def warn_of_unreadable(unreadable: dict[str, str]) -> None:
    for message in unreadable.values():
        warnings.warn(f"left out: {printable(message)}", stacklevel=3)
