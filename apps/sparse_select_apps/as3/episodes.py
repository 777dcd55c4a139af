"""Meta-Dataset's episodes, and those of a fixed N-way K-shot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..common.runtime import stream
from ..common.settings import Settings, setting
from .domains import Domain

FEWEST_WAYS, MOST_WAYS, MOST_LEAVES = 5, 50, 392
MOST_SUPPORT, MOST_SUPPORT_A_CLASS = 500, 100


@dataclass(frozen=True, kw_only=True)
class Episodes(Settings):
    VERSION_1 = "episodes ways shots queries"

    episodes: int = setting(600, "Episodes a target.", least=2)
    ways: int | None = setting(None, "Classes an episode.  [default: Meta-Dataset's]", least=2)
    shots: int | None = setting(None, "Shots a class.  [default: Meta-Dataset's]", least=1)
    queries: int = setting(10, "The most queries a class.", least=1)


class Episode(NamedTuple):
    """`support` and `query` number the images of the sampler's classes, class after class."""

    classes: np.ndarray  # Places in the sampler's classes.
    support: np.ndarray
    support_labels: np.ndarray  # Places in `classes`.
    query: np.ndarray
    query_labels: np.ndarray


def reserved_counts(counts: np.ndarray, reserved: int) -> np.ndarray:
    """How many images of each class give its centroid. A shot and a query are left, if they can."""
    return np.minimum(np.maximum(counts - 2, 1), reserved)


class Sampler:
    """Draws episodes from `classes`, and never the images that are `reserved` for centroids."""

    def __init__(
        self, domain: Domain, classes: Sequence[int], settings: Episodes, reserved: int = 0
    ) -> None:
        self._name, self._settings = domain.name, settings
        counts = domain.counts[list(classes)]
        held = reserved_counts(counts, reserved)
        self._starts, self._free = np.cumsum(counts) - counts + held, counts - held
        ways, needed = settings.ways or FEWEST_WAYS, (settings.shots or 1) + 1
        if len(classes) < ways:
            raise ValueError(
                f"an episode needs {ways} classes, but {domain.name} has only {len(classes)} here"
            )
        if self._free.min() < needed:
            beside = ", beside those reserved for centroids" if reserved else ""
            raise ValueError(
                f"an episode needs {needed} images a class{beside}, but "
                f"{domain.name}/{domain.classes[classes[int(counts.argmin())]]} has {counts.min()}"
            )
        self._pools, self._takes_whole_pool = [np.arange(len(classes))], False
        if domain.groups and not settings.ways:
            pools = (np.flatnonzero(np.isin(classes, group)) for group in domain.groups)
            most = MOST_LEAVES if domain.is_wordnet else len(classes)
            if eligible := [pool for pool in pools if FEWEST_WAYS <= pool.size <= most]:
                self._pools, self._takes_whole_pool = eligible, domain.is_wordnet

    def draw(self, seed: int) -> list[Episode]:
        return [self.episode(seed, number) for number in range(self._settings.episodes)]

    def frequencies(self) -> np.ndarray:
        """The chance that an episode has each class."""
        chances = np.zeros(self._free.size)
        for pool in self._pools:
            chances[pool] += np.mean(self._ways(pool)) / pool.size / len(self._pools)
        return chances

    def _ways(self, pool: np.ndarray) -> range:
        most = self._settings.ways or min(MOST_WAYS, pool.size)
        return range(
            most if self._settings.ways or self._takes_whole_pool else FEWEST_WAYS, most + 1
        )

    def episode(self, seed: int, number: int) -> Episode:
        random = stream("episode", seed, self._name, number)
        pool = self._pools[random.integers(len(self._pools))]
        classes = random.choice(pool, random.choice(self._ways(pool)), replace=False)
        sizes, fixed = self._free[classes], self._settings.shots
        queries = min(self._settings.queries, sizes.min() - fixed if fixed else sizes.min() // 2)
        shots = np.full(classes.size, fixed) if fixed else _shots(sizes, queries, random)
        drawn = [
            start + random.choice(size, taken + queries, replace=False)
            for start, size, taken in zip(self._starts[classes], sizes, shots, strict=True)
        ]
        labels = np.arange(classes.size)
        return Episode(
            classes,
            np.concatenate([images[queries:] for images in drawn]),
            labels.repeat(shots),
            np.concatenate([images[:queries] for images in drawn]),
            labels.repeat(queries),
        )


def _shots(sizes: np.ndarray, queries: int, random: np.random.Generator) -> np.ndarray:
    left = sizes - queries
    offered = np.floor(random.random() * np.minimum(MOST_SUPPORT_A_CLASS, left) + 1).sum()
    spare = max(min(MOST_SUPPORT, offered) - sizes.size, 0)
    shares = sizes * np.exp(random.uniform(np.log(0.5), np.log(2), sizes.size))
    return np.minimum(np.floor(shares / shares.sum() * spare).astype(int) + 1, left)
