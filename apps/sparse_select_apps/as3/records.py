"""A domain stored as Meta-Dataset's records."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np

from sparse_select.plugins import import_extra

from ..common.images import Encoded
from ..common.storage import read_json, reading
from .domains import PARTS, Domain
from .folders import plain_names

SPEC_FILE = "dataset_spec.json"
_SPEC_PARTS = ("TRAIN", "VALID", "TEST")


def read_records(folder: Path) -> Domain:
    spec = read_json(folder / SPEC_FILE)
    with reading(folder / SPEC_FILE, "a Meta-Dataset specification"):
        try:
            return _domain(folder, spec)
        except KeyError as error:
            raise ValueError(f"it has no entry {error}") from error


def _domain(folder: Path, spec: dict[str, Any]) -> Domain:
    kind, numbers = spec["__class__"], range(len(spec["class_names"]))
    classes = [spec["class_names"][str(number)] for number in numbers]
    names, groups = plain_names(classes), []
    if kind == "HierarchicalDatasetSpecification":
        number_of = {name: number for number, name in enumerate(classes)}
        split = []
        for part in _SPEC_PARTS:
            nodes = {node["wn_id"]: node for node in spec["split_subgraphs"][part]}
            leaves = [key for key, node in nodes.items() if not node["children_ids"]]
            split.append(sorted(number_of[key] for key in leaves))
            groups += [sorted(map(number_of.__getitem__, span)) for span in _spans(nodes)]
            for key in leaves:
                names[number_of[key]] = nodes[key]["words"].split(",")[0]
    else:
        if kind == "BiLevelDatasetSpecification":
            sizes = spec["classes_per_superclass"]
            groups = _runs([sizes[str(number)] for number in range(len(sizes))])
            alphabets = _runs([spec["superclasses_per_split"][part] for part in _SPEC_PARTS])
            split = [[number for one in part for number in groups[one]] for part in alphabets]
        elif kind == "DatasetSpecification":
            split = _runs([spec["classes_per_split"][part] for part in _SPEC_PARTS])
        else:
            raise ValueError(f"its __class__ {kind!r} is unknown")
    if sorted(number for part in split for number in part) != list(numbers):
        raise ValueError(f"its splits do not hold each of its {len(classes)} classes once")
    if len(set(classes)) < len(classes):  # Selections and splits refer to classes by these.
        classes = [f"{number} {name}" for number, name in enumerate(classes)]
    files = [folder / f"{number}.tfrecords" for number in numbers]
    stored_counts = list(map(_count_records, files))  # Some specifications count lost images.
    return Domain(
        name=folder.name,
        classes=classes,
        class_names=names,
        stored_counts=stored_counts,
        files=files,
        read=lambda number: _images(files[number]),
        groups=groups,
        is_wordnet=kind == "HierarchicalDatasetSpecification",
        split=dict(zip(PARTS, split, strict=True)),
    )


def _runs(lengths: list[int]) -> list[list[int]]:
    ends = np.cumsum(lengths).tolist()
    return [list(range(end - length, end)) for end, length in zip(ends, lengths, strict=True)]


def _spans(nodes: dict[str, Any]) -> list[frozenset[str]]:
    """The leaves under each inner node."""

    @functools.cache
    def leaves(key: str) -> frozenset[str]:
        return frozenset().union(*map(leaves, nodes[key]["children_ids"])) or frozenset([key])

    return [leaves(key) for key in sorted(nodes) if nodes[key]["children_ids"]]


def _count_records(path: Path) -> int:
    """A record is its length in 8 bytes, a checksum in 4, its data, and another checksum."""
    count, size = 0, path.stat().st_size
    with path.open("rb", buffering=0) as file:
        while length := file.read(8):
            if file.seek(int.from_bytes(length, "little") % 2**48 + 8, os.SEEK_CUR) > size:
                raise ValueError(f"{path} is truncated or damaged")
            count += 1
    if not count:
        raise ValueError(f"{path} has no images")
    return count


def _images(path: Path) -> list[Encoded]:
    reader = import_extra("tfrecord.reader", "apps")
    with reading(path, "TFRecords"):
        records = list(reader.example_loader(str(path), None, {"image": "byte"}))
    return [
        Encoded(f"record {place} of {path}", bytes(record["image"]))
        for place, record in enumerate(records)
    ]
