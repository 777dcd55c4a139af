"""From class folders to a dataset."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ..common.encoders import image_encoder
from ..common.features import encode_files
from ..common.images import canonical, class_folders
from ..common.runtime import pick_device, stream
from ..common.settings import listed
from .classes import TEXT_ENCODER, Attributes, Descriptions, described_classes, spelt_as_in
from .data import Dataset, unit_attributes, unit_scales
from .model import check_no_twins
from .ridge import twins

IMAGE_ENCODER, TEST_SHARE = "microsoft/resnet-50", 0.2


def make_dataset(
    images: str | os.PathLike[str],
    *,
    attributes: Attributes | None = None,
    descriptions: Descriptions | None = None,
    unseen: Sequence[str] | str = (),
    encoder: str = IMAGE_ENCODER,
    text_encoder: str = TEXT_ENCODER,
    test_share: float = TEST_SHARE,
    seed: int = 0,
    cache: bool = True,
    device: str | torch.device | None = None,
    verbose: bool = False,
) -> Dataset:
    """Encode a folder of class folders, whose classes have `attributes` or `descriptions`.

    The `unseen` classes are for testing only. So is a seeded `test_share` of every other class.
    """
    if not 0 <= test_share < 1:
        raise ValueError(f"test_share must be at least 0 and below 1, not {test_share}")
    folders, device = class_folders(Path(images)), pick_device(device)
    classes = described_classes(attributes, descriptions, text_encoder, device)
    row_of = {name: row for row, name in enumerate(classes.names)}
    names = spelt_as_in(classes.names, map(canonical, folders))
    if missing := [name for name in names if name not in row_of]:
        raise ValueError(f"the class folder {missing[0]!r} has no attributes or description")
    hidden = _unseen_names(listed(unseen), classes.names)
    if len(set(names) - hidden) < 2:
        raise ValueError(f"{images} needs at least 2 class folders that are not unseen")

    sizes, files = [*map(len, folders.values())], [one for own in folders.values() for one in own]
    tests: dict[str, list[int]] = {"test_seen": [], "test_unseen": []}
    for name, rows in zip(names, np.split(np.arange(len(files)), np.cumsum(sizes)), strict=False):
        count = min(round(test_share * rows.size), rows.size - 1)
        if name in hidden:
            tests["test_unseen"] += rows.tolist()
        else:
            tests["test_seen"] += stream("test", seed, name).permutation(rows)[:count].tolist()
    seen = sorted({row_of[name] for name in names if name not in hidden})
    scaled = unit_attributes(classes.vectors) / unit_scales(classes.vectors[seen])
    vectors = torch.from_numpy(unit_attributes(scaled))
    check_no_twins(twins(vectors, vectors).numpy(), classes.names)
    model = image_encoder(encoder, device)
    found = encode_files([model], files, cache, verbose)
    if found.unreadable:  # Leaving them out would change the test split.
        raise ValueError("; ".join(found.unreadable.values()))
    return Dataset(
        features=found.tables[0].numpy(),
        labels=np.repeat([row_of[name] for name in names], sizes),
        attributes=classes.vectors,
        test_seen=tests["test_seen"],
        test_unseen=tests["test_unseen"],
        class_names=classes.names,
        attribute_names=classes.attribute_names,
        encoder=model.identity,
        text_encoder=classes.text_encoder,
    )


def _unseen_names(given: Sequence[str], known: list[str]) -> set[str]:
    """An entry is one class or, if no class has that name, several between commas."""
    entries = spelt_as_in(known, map(canonical, given))
    parts = ([one] if one in known else one.split(",") for one in entries)
    names = set(spelt_as_in(known, (canonical(name) for own in parts for name in own)))
    if unknown := names.difference(known):
        raise ValueError(f"unseen has {min(unknown)!r}, which is not one of the classes")
    return names
