"""A domain stored as class folders, or as alphabets of them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..common.images import canonical, holds_images, images_in, subfolders
from ..common.storage import read_json
from .domains import Domain
from .splits import PART_NAMES, read_split

_NUMBERED = re.compile(r"(\d+)([._ -])[ -]*(\D.*)")


def plain_names(labels: Sequence[str]) -> list[str]:
    """A domain's names as a text encoder should see them: "001.Rock_Wren" is "Rock Wren".

    Leading numbers are cut only if they are a numbering, unlike those of "737-300" or "10 euro".
    """
    parts = {label: match.groups() for label in labels if (match := _NUMBERED.fullmatch(label))}
    if parts:
        numbers, marks, names = zip(*parts.values(), strict=True)
        steps = np.diff(sorted(map(int, numbers)))
        is_padded = any(number[0] == "0" and len(number) > 1 for number in numbers)
        counts_all = len(parts) == len(labels) and (is_padded or (steps == 1).all())
        if ({*marks} == {"."} or counts_all) and steps.all() and len({*names}) > 0.9 * len(names):
            labels = [parts[label][2] if label in parts else label for label in labels]
    return [
        f"number {int(label)}"
        if label.isdecimal()
        else " ".join(re.sub("[_/]", " ", label).split())
        for label in labels
    ]


def read_folders(folder: Path) -> Domain:
    entries = subfolders(folder)
    if not entries:
        raise ValueError(
            f"the domain {folder} holds no class folders; the layout is DATA/domain/class/images"
        )
    is_nested = _is_nested(entries)
    groups = {entry: (is_nested and subfolders(entry)) or [entry] for entry in entries}
    homes = [home for members in groups.values() for home in members]
    classes = [home.relative_to(folder).as_posix() for home in homes]
    images = [images_in(home) for home in homes]
    number = {home: index for index, home in enumerate(homes)}
    members = {entry.name: [number[home] for home in group] for entry, group in groups.items()}

    split, labels, alphabets = None, classes, list(members.values()) if is_nested else []
    if is_nested and all(name.lower() in PART_NAMES for name in members):
        labels, alphabets = [home.name for home in homes], []
        _check_parts_share_no_class(folder, labels)
        listing = {part: [classes[index] for index in members[part]] for part in members}
        split = read_split(listing, classes, folder)
    if (folder / "split.json").exists():
        split = read_split(read_json(folder / "split.json"), classes, folder / "split.json")
    return Domain(
        name=folder.name,
        classes=classes,
        class_names=_names(folder / "names.json", classes, labels),
        stored_counts=list(map(len, images)),
        files=[Path(image.name) for own in images for image in own],
        read=images.__getitem__,
        groups=alphabets,
        split=split,
    )


def _is_nested(entries: list[Path]) -> bool:
    """Whether `entries` are groups of classes. A class may keep its images in one subfolder."""
    direct = set(filter(holds_images, entries))
    groups = [entry for entry in entries if entry not in direct and len(subfolders(entry)) > 1]
    if direct and groups:
        raise ValueError(
            f"{min(direct)} holds images like a class, but {groups[0]} holds only folders like an "
            "alphabet of classes; give both the same depth"
        )
    return bool(groups)


def _check_parts_share_no_class(folder: Path, labels: list[str]) -> None:
    if len(set(labels)) < len(labels):
        shared = next(label for label in labels if labels.count(label) > 1)
        raise ValueError(
            f"{folder} has the class {shared!r} in two parts, but few-shot learning splits "
            "classes and not images; merge them into one folder a class"
        )


def _names(path: Path, classes: list[str], labels: list[str]) -> list[str]:
    given = read_json(path) if path.exists() else {}
    if not isinstance(given, dict) or not all(isinstance(name, str) for name in given.values()):
        raise ValueError(f"{path} must map class folders to their names")
    given, classes = {canonical(key): given[key] for key in given}, [*map(canonical, classes)]
    if unknown := given.keys() - {*classes}:
        raise ValueError(f"{path} names {min(unknown)!r}, which is not a class folder")
    return list(map(given.get, classes, plain_names(labels)))
