"""A domain: classes of images, however they are stored."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..common.images import Encoded
from ..common.runtime import stream
from ..common.storage import Format, digest, file_digest

_FORMAT = Format("AS3 content cache", 1)
PARTS = ("train", "val", "test")
Split = dict[str, list[int]]  # The classes of each part.


@dataclass(frozen=True, eq=False)
class Domain:
    """Classes are numbered by their place in `classes`.

    Attributes:
        classes: Each class's folder, or its name in a dataset specification.
        class_names: Each class in plain words.
        groups: The alphabets, or the WordNet nodes' leaves, within which episodes are drawn.
        split: The split that came with the data, if one did.
        cache: The folder that keeps the digest of the files.
    """

    name: str
    classes: list[str]
    class_names: list[str]
    stored_counts: list[int]
    files: list[Path]
    read: Callable[[int], list[Encoded]]
    groups: Sequence[Sequence[int]] = ()
    is_wordnet: bool = False
    split: Split | None = None
    max_images: int | None = None
    cache: Path | None = None

    @cached_property
    def counts(self) -> np.ndarray:
        return np.minimum(self.stored_counts, self.max_images or max(self.stored_counts))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the images. They are read again only if a file was moved or written to."""
        stats = (path.stat() for path in self.files)
        stamps = digest([(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats])
        path = self.cache and self.cache / "content.json"
        known = _FORMAT.read_json(path) if path and path.exists() else {}
        if known.get("stamps") != stamps:
            known = {"stamps": stamps, "content": digest(list(map(file_digest, self.files)))}
            if path:
                _FORMAT.write_json(path, known)
        return digest(self.classes, self.counts, known["content"])

    @property
    def version_1_fingerprint(self) -> str:
        """That by which version 1 named its URT layers."""
        stats = ((path.name, path.stat()) for path in self.files)
        stamps = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]
        return digest(self.classes, self.counts, stamps)

    def images(self, classes: Iterable[int], most: int | None = None) -> Iterator[Encoded]:
        """Class after class, each in a fixed random order: neighbouring files are often alike."""
        for index in classes:
            stored = self.read(index)
            order = stream("images", self.classes[index]).permutation(len(stored))
            yield from (stored[place] for place in order[: self.counts[index]][:most])

    def rows(self, classes: Sequence[int]) -> np.ndarray:
        """Where the images of `classes` are among those of all classes."""
        ends = np.cumsum(self.counts)
        return np.concatenate([np.arange(ends[c] - self.counts[c], ends[c]) for c in classes])
