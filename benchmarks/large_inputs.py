"""Large sets of points: real ones where a package or the data folder has them."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_sample_images

from .instances import embeddings


def _patches(rng, count):
    """8 x 8 grey patches of scikit-learn's two photographs, and of their mirror images."""
    images = np.stack(load_sample_images().images).mean(axis=3, dtype=np.float32)
    images = np.concatenate([images, images[:, :, ::-1]])
    windows = np.lib.stride_tricks.sliding_window_view(images, (8, 8), axis=(1, 2))
    places = rng.choice(np.prod(windows.shape[:3]), count, replace=False)
    return windows[np.unravel_index(places, windows.shape[:3])].reshape(count, 64)


def _clusters(rng, count):
    """200 planar clusters, of Zipf-distributed sizes and of many widths."""
    sizes = 1 / np.arange(1, 201)
    labels = rng.choice(200, count, p=sizes / sizes.sum())
    widths = rng.lognormal(-4, 0.7, (200, 1))
    return rng.random((200, 2))[labels] + widths[labels] * rng.normal(size=(count, 2))


def _cities(rng, count, data):
    """Places within about 10 km of the world's cities, drawn by population."""
    cities = pd.read_csv(data / "tables" / "world_cities.csv.gz")
    drawn = cities.sample(count, replace=True, weights="population", random_state=rng)
    places = drawn.filter(regex="^lat|^lon").to_numpy() + rng.normal(0, 0.1, (count, 2))
    return np.clip(places, [-90, -180], [90, 180])


def large_points(kind, count, data=None, seed=2027):
    """The points and their metric."""
    rng = np.random.default_rng(seed)
    if kind == "cities":
        return _cities(rng, count, data), "great_circle"
    if kind == "embeddings":
        return np.load(data / "embeddings.npy")[:count], "euclidean"
    makers = {
        "square": lambda rng, count: rng.random((count, 2)),
        "clusters": _clusters,
        "patches": _patches,
        "topics": lambda rng, count: embeddings(rng, count, 64),
        "topics768": lambda rng, count: embeddings(rng, count, 768),
    }
    return makers[kind](rng, count), "euclidean"
