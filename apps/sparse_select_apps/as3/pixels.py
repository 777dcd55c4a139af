"""A domain's images, decoded once into a file that training maps into memory."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib import format as npy

from sparse_select.plugins import atomic_writer

from ..common.encoders import decoded_batches
from ..common.runtime import progress
from ..common.storage import Format, digest, reading
from .domains import Domain

_FORMAT = Format("AS3 pixel cache", 1)
_BATCH = 256


class Pixels(NamedTuple):
    images: np.ndarray  # images x size x size x 3 bytes, class after class.
    digests: list[str]  # One a class. Unlike file stamps, they survive a copy of the data.


def cached_pixels(domain: Domain, size: int, folder: Path, verbose: bool) -> Pixels:
    home = folder / domain.name / f"pixels-{size}"
    array, index = home / f"{domain.fingerprint}.npy", home / f"{domain.fingerprint}.json"
    if not (index.exists() and array.exists()):
        home.mkdir(parents=True, exist_ok=True)
        for outdated in {*home.glob("*.npy"), *home.glob("*.json")} - {array, index}:
            outdated.unlink(missing_ok=True)
        _decode(domain, size, array, verbose)
        classes = np.split(npy.open_memmap(array, "r"), np.cumsum(domain.counts)[:-1])
        _FORMAT.write_json(index, {"digests": list(map(digest, classes))})
    digests = _FORMAT.read_json(index)["digests"]
    with reading(array, "a pixel cache (delete it to decode the images again)"):
        return Pixels(np.asarray(npy.open_memmap(array, "r")), digests)


def _decode(domain: Domain, size: int, path: Path, verbose: bool) -> None:
    total = int(domain.counts.sum())
    needed, free = total * size * size * 3, shutil.disk_usage(path.parent).free
    if needed > free:
        raise OSError(
            f"the {total:,} images of {domain.name} need {needed / 2**30:,.1f} GiB, but "
            f"{path.parent} has {free / 2**30:,.1f} GiB free; lower max_images or image_size"
        )
    images = domain.images(range(len(domain.classes)))
    images = progress(images, f"decoding {domain.name}", verbose, total=total, unit="image")
    with atomic_writer(path) as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (total, size, size, 3)}
        npy.write_array_header_1_0(file, header)
        for batch in decoded_batches(images, lambda image: image.pixels(size), _BATCH):
            file.write(np.stack(batch).data)
