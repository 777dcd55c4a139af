"""Benchmark problems: seeded synthetic ones, and published ones read from a data folder."""

import csv
import gzip
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_digits

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Instance:
    costs: Matrix
    budget: float | None = None
    penalty: Matrix | float | None = None
    weights: Matrix | None = None


def _distances(points: Matrix, metric: str = "euclidean") -> Matrix:
    return cdist(points, points, metric)


def _blobs(rng: np.random.Generator, count: int, dimensions: int) -> Matrix:
    centres = 3 * rng.normal(size=(12, dimensions))
    return centres[rng.integers(12, size=count)] + rng.normal(size=(count, dimensions))


def embeddings(rng: np.random.Generator, count: int, depth: int) -> NDArray[np.float32]:
    """Overlapping topics in 40 latent dimensions of falling variance, under isotropic noise."""
    latent = rng.normal(size=(300, 40))[rng.integers(300, size=count)]
    latent = (latent + 0.8 * rng.normal(size=latent.shape)) * np.arange(1, 41) ** -0.4
    points = rng.standard_normal((count, depth), np.float32) + rng.standard_normal(
        depth, np.float32
    )
    return points + latent.astype(np.float32) @ rng.standard_normal((40, depth), np.float32)


def _with_far_outlier(points: Matrix) -> Matrix:
    points[0] = 1e4
    return points


FAMILIES: dict[str, Callable[[np.random.Generator, int], Matrix]] = {
    "square": lambda rng, n: _distances(rng.random((n, 2))),
    "digits": lambda rng, n: _distances(rng.permutation(load_digits().data)[:n]),
    "cancer": lambda rng, n: _distances(load_breast_cancer().data[:n], "sqeuclidean"),
    "blobs": lambda rng, n: _distances(_blobs(rng, n, 32)),
    "normal": lambda rng, n: _distances(rng.normal(size=(n, 64))),
    "cosine": lambda rng, n: _distances(_blobs(rng, n, 64), "cosine") - 1,
    "student": lambda rng, n: _distances(rng.standard_t(2, size=(n, 5)), "sqeuclidean"),
    "outlier": lambda rng, n: _distances(_with_far_outlier(rng.random((n, 3))), "sqeuclidean"),
    "random": lambda rng, n: rng.random((n, n)),
    "wide": lambda rng, n: cdist(rng.random((n, 2)), rng.random((4 * n, 2))),
    "tall": lambda rng, n: cdist(rng.normal(size=(n, 8)), rng.normal(size=(n // 4, 8))),
    "weighted": lambda rng, n: _distances(rng.normal(size=(n, 3))),
}


def synthetic(family: str, rows: int, budget: float, seed: int = 2027) -> Instance:
    rng = np.random.default_rng(seed)
    costs = FAMILIES[family](rng, rows)
    weights = rng.lognormal(size=costs.shape[1]) if family == "weighted" else None
    return Instance(costs, budget, weights=weights)


def _read_pmed(text: str) -> tuple[Matrix, None]:
    head, *edges = np.array(text.split(), dtype=int).reshape(-1, 3)
    graph = np.zeros((head[0], head[0]))
    for start, end, length in edges:  # An edge listed twice takes its last length.
        graph[start - 1, end - 1] = graph[end - 1, start - 1] = length
    return shortest_path(graph), None


def _coordinates(text: str) -> Matrix:
    table = text.split("NODE_COORD_SECTION")[1].split("EOF")[0]
    return np.array(table.split(), dtype=float).reshape(-1, 3)[:, 1:]


def _read_tsplib(text: str) -> tuple[Matrix, None]:
    return np.floor(_distances(_coordinates(text))), None


def _read_cap(text: str) -> tuple[Matrix, Matrix]:
    numbers = np.array(text.replace("capacity", "0").split(), dtype=float)
    end = 2 + 2 * int(numbers[0])
    return numbers[end:].reshape(int(numbers[1]), -1)[:, 1:].T.copy(), numbers[3:end:2]


def _read_ufllib(text: str) -> tuple[Matrix, Matrix]:
    numbers = np.array(text.split("\n", 1)[1].split(), dtype=float)
    table = numbers[3:].reshape(int(numbers[0]), -1)
    return table[:, 2:].copy(), table[:, 1]


_READERS: dict[str, Callable[[str], tuple[Matrix, Matrix | None]]] = {
    "orlib_pmed": _read_pmed,
    "tsplib_floor": _read_tsplib,
    "orlib_cap": _read_cap,
    "ufllib_simple": _read_ufllib,
}


def catalogue(data: Path) -> list[dict[str, str]]:
    with (data / "location" / "optima.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _entry_and_text(data: Path, name: str) -> tuple[dict[str, str], str]:
    entry = next(entry for entry in catalogue(data) if entry["name"] == name)
    return entry, gzip.decompress((data / "location" / entry["file"]).read_bytes()).decode()


def tsplib_points(data: Path, name: str) -> Matrix:
    return _coordinates(_entry_and_text(data, name)[1])


def published(data: Path, name: str, budget: float | None = None) -> Instance:
    entry, text = _entry_and_text(data, name)
    costs, penalty = _READERS[entry["format"]](text)
    return Instance(costs, budget or (float(entry["p"]) if penalty is None else None), penalty)


def named(name: str, data: Path | None, seed: int = 2027) -> Instance:
    """`family-rows-budget`, or a published `name` or `name-budget`."""
    family, *numbers = name.split("-")
    if family in FAMILIES:
        return synthetic(family, int(numbers[0]), float(numbers[1]), seed)
    if data is None:
        pytest.skip("needs --data")
    return published(data, family, float(numbers[0]) if numbers else None)


def capacitated(data: Path) -> Iterator[tuple[str, float, Matrix, dict[str, Any]]]:
    """Each instance's name, its published value, its costs, and the keywords of `select`."""
    with (data / "capacitated" / "optima.csv").open(encoding="utf-8") as file:
        entries = list(csv.DictReader(file))
    for entry in entries:
        text = gzip.decompress((data / "capacitated" / entry["file"]).read_bytes()).decode()
        numbers = np.array(text.replace("capacity", entry["capacity"] or "0").split(), dtype=float)
        if entry["format"] == "orlib_cap":
            (costs, penalty), end = _read_cap(text), 2 + 2 * int(numbers[0])
            terms = {"penalty": penalty, "capacity": numbers[2:end:2], "split": True}
            terms["demand"] = numbers[end :: len(costs) + 1]
        elif entry["format"] == "pmedcap":
            table = numbers[5:].reshape(-1, 4)
            costs = np.floor(_distances(table[:, 1:3]))
            terms = {"k": int(numbers[3]), "capacity": numbers[4], "demand": table[:, 3]}
        else:
            table = numbers[2:].reshape(-1, 4)
            costs = _distances(table[:, :2])
            terms = {"k": int(numbers[1]), "capacity": table[:, 2], "demand": table[:, 3]}
        yield entry["name"], float(entry["value"]), costs, terms
