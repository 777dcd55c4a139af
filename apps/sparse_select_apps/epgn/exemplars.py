"""The images that training keeps, and the classes that each episode holds out."""

import numpy as np

import sparse_select as ss

from ..common.runtime import stream
from .configuration import Configuration


def coreset(
    features: np.ndarray, labels: np.ndarray, size: int, configuration: Configuration
) -> np.ndarray:
    """The rows to train on: each class's exemplars, from one batched `select`."""
    order = labels.argsort(kind="stable")
    classes = np.split(order, np.cumsum(np.bincount(labels))[:-1])
    kept = [rows for rows in classes if rows.size <= size]
    large = [rows for rows in classes if rows.size > size]
    if large and configuration.coreset_by == "select":
        points = [ss.Points(features[rows]) for rows in large]
        chosen = ss.select(points, size, random_state=configuration.seed)
        kept += [rows[own.indices] for rows, own in zip(large, chosen, strict=True)]
    else:
        random = stream("coreset", configuration.seed)
        kept += [random.choice(rows, size, replace=False) for rows in large]
    return np.sort(np.concatenate(kept))


def held_out_classes(attributes: np.ndarray, configuration: Configuration) -> list[np.ndarray]:
    """For each episode: random classes, or the representatives of a random half of them."""
    classes, random = len(attributes), stream("held out", configuration.seed)
    count = configuration.held_out_of(classes)
    orders = [random.permutation(classes) for _ in range(configuration.episodes)]
    if configuration.held_out_by == "random" or not 0 < count < classes // 2:
        return [order[:count] for order in orders]
    halves = [order[: classes // 2] for order in orders]
    points = [ss.Points(attributes[half]) for half in halves]
    chosen = ss.select(points, count, random_state=configuration.seed)
    return [half[own.indices] for half, own in zip(halves, chosen, strict=True)]
