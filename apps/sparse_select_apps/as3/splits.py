"""Which classes are for training, validation and testing."""

from pathlib import Path
from typing import Any

from ..common.images import canonical
from ..common.runtime import stream
from ..common.storage import Format
from .domains import PARTS, Domain, Split
from .episodes import FEWEST_WAYS

PART_NAMES = {name: name for name in (*PARTS, "unused")} | {"valid": "val", "validation": "val"}
_FORMAT = Format("AS3 split", 1)
_HELD_OUT_SHARE = 0.15


def read_split(listing: Any, classes: list[str], origin: Path) -> Split:
    """`listing` gives the classes, or the whole alphabets, of each part."""
    if not isinstance(listing, dict) or not all(isinstance(v, list) for v in listing.values()):
        raise ValueError(f'{origin} must look like {{"train": [...], "val": [...], "test": [...]}}')
    meant: dict[str, list[int]] = {}
    for index, name in enumerate(classes):
        for label in {name, name.partition("/")[0]}:
            meant.setdefault(canonical(label), []).append(index)
    part_of: dict[int, str] = {}
    for key, labels in listing.items():
        if not (part := PART_NAMES.get(key.lower())):
            raise ValueError(f"{origin} has a part {key!r}; use train, val, test or unused")
        for label in map(canonical, map(str, labels)):
            if label not in meant:
                raise ValueError(f"{origin} lists {label!r}, which is not a class folder")
            for index in meant[label]:
                if part_of.setdefault(index, part) != part:
                    raise ValueError(f"{origin} has {label!r} in both {part_of[index]} and {part}")
    for index, name in enumerate(classes):
        if index not in part_of:
            raise ValueError(f"{origin} does not list {name!r}; add it to a part, or to 'unused'")
    return {part: sorted(index for index in part_of if part_of[index] == part) for part in PARTS}


def saved_split(domain: Domain, path: Path, seed: int) -> Split:
    """The split in `path`, which is drawn if it is not there yet."""
    if not path.exists():
        drawn = _drawn(domain, seed).items()
        _FORMAT.write_json(path, {part: [domain.classes[c] for c in own] for part, own in drawn})
    return read_split(_FORMAT.read_json(path), domain.classes, path)


def _drawn(domain: Domain, seed: int) -> Split:
    """Alphabets stay whole. A domain too small for three parts is for testing only."""
    everything = list(range(len(domain.classes)))
    units = domain.groups or [[index] for index in everything]
    wanted = max(FEWEST_WAYS, round(_HELD_OUT_SHARE * len(everything)))
    split: Split = {part: [] for part in PARTS}
    for unit in stream("split", seed, domain.name).permutation(len(units)):
        part = next((part for part in ("test", "val") if len(split[part]) < wanted), "train")
        split[part] += units[unit]
    if len(split["train"]) <= FEWEST_WAYS:
        return {"train": [], "val": [], "test": everything}
    return {part: sorted(own) for part, own in split.items()}
