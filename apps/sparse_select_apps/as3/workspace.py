"""The data, and the folder that keeps everything made from it."""

import os
from dataclasses import replace
from pathlib import Path

import torch

from ..common.images import subfolders
from ..common.runtime import pick_device
from .domains import Domain, Split
from .folders import read_folders
from .pixels import Pixels, cached_pixels
from .records import SPEC_FILE, read_records
from .splits import saved_split


class Workspace:
    """A folder of domains, and a `work` folder for splits, caches, selections and learners.

    Args:
        seed: Seeds new splits, random selections, training and episodes.
        max_images: Use a random sample of at most this many images a class.
        device: "cpu" or "cuda"; by default a GPU if there is one.
        verbose: Show progress on standard error.
    """

    def __init__(
        self,
        data: str | os.PathLike[str],
        work: str | os.PathLike[str],
        *,
        seed: int = 0,
        max_images: int | None = None,
        device: str | torch.device | None = None,
        verbose: bool = False,
    ) -> None:
        if max_images is not None and max_images < 2:
            raise ValueError(f"max_images must be at least 2, not {max_images}")
        self.data, self.work = Path(data), Path(work)
        self.seed, self.max_images, self.verbose = int(seed), max_images, verbose
        self.device = pick_device(device)
        folders = [one for one in subfolders(self.data) if one.resolve() != self.work.resolve()]
        if self.work.resolve() == self.data.resolve():
            raise ValueError(f"the work folder must not be the data folder, {data}")
        if not folders:
            raise ValueError(f"{data} holds no domains; the layout is DATA/domain/class/images")
        self.names = [folder.name for folder in folders]
        self._domains: dict[str, Domain] = {}
        self._splits: dict[str, Split] = {}

    def domain(self, name: str) -> Domain:
        if name not in self.names:
            raise ValueError(f"{self.data} has no domain {name!r}; it has {', '.join(self.names)}")
        if name not in self._domains:
            folder = self.data / name
            cache = self.work / "cache" / name
            read = read_records if (folder / SPEC_FILE).exists() else read_folders
            self._domains[name] = replace(read(folder), max_images=self.max_images, cache=cache)
        return self._domains[name]

    def classes(self, name: str, part: str) -> list[int]:
        """A domain's "train", "val" or "test" classes."""
        if name not in self._splits:
            domain, path = self.domain(name), self.work / "splits" / f"{name}.json"
            self._splits[name] = domain.split or saved_split(domain, path, self.seed)
        return self._splits[name][part]

    def classes_in(self, part: str) -> dict[str, list[int]]:
        """That part of every domain that has it."""
        return {name: classes for name in self.names if (classes := self.classes(name, part))}

    def pixels(self, name: str, size: int) -> Pixels:
        return cached_pixels(self.domain(name), size, self.work / "cache", self.verbose)
