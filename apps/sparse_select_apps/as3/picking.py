"""Which images of an unlabelled folder to label."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from filecmp import cmp
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import sparse_select as ss
from sparse_select.plugins import atomic_writer, printable

from ..common.features import encode_files, warn_of_unreadable
from ..common.images import Encoded, images_in
from .learners import chosen_learners, prior_weights
from .prototypes import gated
from .selections import ALL

_THUMBNAIL, _MOST_SHOWN, _LONGEST_NAME = 160, 200, 24


@dataclass(frozen=True, eq=False)
class Picks:
    """The images to label, with those that stand for the most others first.

    Attributes:
        counts: For each, how many of the folder's images are nearer to it than to any other pick
            or labelled image.
        gap: How far from the best choice it can be, as `sparse_select.select` proved.
        unreadable: The files that were left out, each with its error.
    """

    files: list[str]
    counts: list[int]
    gap: float
    unreadable: dict[str, str]

    def copy_to(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Copy the files there. A name that another image has gets a number."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        copies = []
        for source in map(Path, self.files):
            copy, number = Path(folder, source.name), 1
            while os.path.lexists(copy) and not (
                copy.is_file() and cmp(source, copy, shallow=False)
            ):
                number += 1
                copy = Path(folder, f"{source.stem}-{number}{source.suffix}")
            if not copy.exists():
                with source.open("rb") as original, atomic_writer(copy) as file:
                    shutil.copyfileobj(original, file)
            copies.append(copy)
        return copies

    def figure(self) -> Any:
        """A matplotlib figure: a contact sheet of up to 200 picks."""
        from matplotlib.figure import Figure

        count = min(len(self.files), _MOST_SHOWN)
        columns = int(np.ceil(np.sqrt(1.25 * count)))
        rows = -(-count // columns)
        folder = os.path.commonpath([Path(file).absolute().parent for file in self.files])
        figure = Figure((1.6 * columns, 1.8 * rows), layout="constrained")
        for place, (file, size) in enumerate(zip(self.files[:count], self.counts, strict=False), 1):
            image = Encoded(file).decode(_THUMBNAIL)
            image.thumbnail((_THUMBNAIL, _THUMBNAIL))
            axes = figure.add_subplot(rows, columns, place)
            axes.imshow(image)
            axes.set_axis_off()
            name = printable(os.path.relpath(file, folder))[-_LONGEST_NAME:]
            axes.set_title(f"{name}\nstands for {size:,}", fontsize=7, parse_math=False)
        return figure

    def __repr__(self) -> str:
        return f"Picks({len(self.files)} images, gap={self.gap:.1e})"


def pick(
    images: str | os.PathLike[str],
    k: int,
    *,
    labelled: str | os.PathLike[str] | None = None,
    pretrained: Sequence[str] | str = (),
    work: str | os.PathLike[str] | None = None,
    selection: str = ALL,
    cache: bool = True,
    device: str | torch.device | None = None,
    verbose: bool = False,
) -> Picks:
    """Choose the `k` of `images` that best represent the rest, to be labelled for `predict`.

    Images that are near one in the folder `labelled` need no pick. The other arguments are those
    of `predict`.
    """
    pool, known = images_in(Path(images)), images_in(Path(labelled)) if labelled else []
    if not 1 <= k <= len(pool):
        raise ValueError(f"k must be from 1 to the {len(pool)} images of {images}, not {k}")
    learners = chosen_learners(pretrained, work, selection, device)
    found = encode_files(learners, list(dict.fromkeys([*known, *pool])), cache, verbose)
    warn_of_unreadable(found.unreadable)
    is_known = np.isin(found.files, [image.name for image in known])
    # Copies of one file count once, and a copy of a labelled file is labelled.
    _, rows = np.unique(found.digests, return_index=True)
    rows = np.sort(rows[~is_known[rows]])
    if k > rows.size:
        raise ValueError(f"k is {k}, but only {rows.size} distinct images are left to label")

    features = joined_features(found.tables, prior_weights(learners))
    chosen = representatives(features[rows], k, features[is_known], verbose)
    order = np.argsort(-chosen.loads, kind="stable")
    files = [found.files[row] for row in rows[chosen.indices[order]]]
    return Picks(files, chosen.loads[order].astype(int).tolist(), chosen.gap, found.unreadable)


def joined_features(tables: Sequence[Tensor], weights: np.ndarray) -> Tensor:
    """Unit vectors about the images' mean."""
    features = gated(tables, weights.tolist())
    return functional.normalize(features - features.mean(0))


def representatives(
    features: Tensor, k: int, labelled: Tensor | None = None, verbose: bool = False
) -> ss.Selection:
    """An image costs its squared distance, 2 - 2 cos, to the nearest pick or labelled image."""
    nearest = None
    if labelled is not None and len(labelled):
        cosines = torch.cat([(block @ labelled.T).amax(1) for block in features.split(4096)])
        nearest = (2 - 2 * cosines).clamp_min(0).numpy()
    points = ss.Points(features.numpy(), metric="sqeuclidean")
    return ss.select(points, k, outlier_cost=nearest, verbose=verbose)
