"""`select` on 100,000 points and more, beside OneBatchPAM and faiss's k-means."""

import multiprocessing
import sys
import time
import warnings
from functools import lru_cache

import numpy as np
import pytest

import sparse_select as ss

from .large_inputs import large_points
from .test_memory import peak_bytes

SEED = 5  # Not the one that the stages were tuned on.
KINDS = "square", "clusters", "cities", "patches", "embeddings"
CASES = [
    *((kind, 100_000, k) for kind in KINDS for k in (10, 100, 1000)),
    *(
        ("square", 10**6, 10),
        ("square", 10**6, 100),
        ("clusters", 10**6, 1000),
        ("cities", 10**6, 100),
    ),
    ("patches", 10**6, 100),
]


@lru_cache(maxsize=1)
def prepared(kind, count, data):
    if kind in ("cities", "embeddings") and data is None:
        pytest.skip("needs --data")
    points, metric = large_points(kind, count, data, SEED)
    ss.select(ss.Points(points[:21_000], metric=metric), 100, tol=0.1)  # Loads the kernels.
    return points, metric


def for_peers(points, metric):
    """Places on the globe become unit vectors, as they do for us."""
    if metric == "great_circle":
        north, east = np.radians(points).T
        points = np.column_stack(
            [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
        )
    return points.astype(np.float32)


def one_batch_pam(points, k):
    return (
        pytest.importorskip("onebatch").OneBatchPAM(k, random_state=0).fit(points).medoid_indices_
    )


def faiss_medoids(points, k):
    faiss = pytest.importorskip("faiss")
    means = faiss.Kmeans(points.shape[1], k, seed=0)
    means.train(points)
    return faiss.knn(means.centroids, points, 1)[1][:, 0]


def timed(function, *arguments, **keywords):
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, result


@pytest.mark.parametrize(("kind", "count", "k"), CASES)
def test_many_points(tabulate, scoreboard, data, kind, count, k):
    points, metric = prepared(kind, count, data)

    def select(**keywords):
        return ss.select(ss.Points(points, metric=metric), k, **keywords)

    seconds, quick = timed(select, prove=False)
    results = {"prove=False": (seconds, quick.cost)}
    for name, peer in ("OneBatchPAM", one_batch_pam), ("faiss", faiss_medoids):
        seconds, rows = timed(peer, for_peers(points, metric), k)
        rows = np.unique(rows)
        results[name] = (
            seconds,
            ss.select(
                ss.Points(points[rows], points, metric),
                rows.size,
                prove=False,
                include=range(rows.size),
            ).cost,
        )
    if count * points.shape[1] < 2e7:  # A proof in many dimensions reads all pairs.
        seconds, proven = timed(select, tol=0.01)
        results["tol=0.01"] = seconds, proven.cost
        assert proven.lower_bound <= min(cost for _, cost in results.values())

    least = min(cost for _, cost in results.values())
    scoreboard.scale[kind, count, k] = {
        name: (s, cost / least - 1) for name, (s, cost) in results.items()
    }
    line = {"data": kind, "points": f"{count:,} x {points.shape[1]}", "k": f"{k:,}"}
    line |= {
        name: f"{s:.2f} s, +{over:.2%}"
        for name, (s, over) in scoreboard.scale[kind, count, k].items()
    }
    tabulate("scale", line | {"proven gap": f"{proven.gap:.2%}" if "tol=0.01" in results else None})


def on_all_cores(kind, count, k, keywords):
    ss.set_num_threads(multiprocessing.cpu_count())
    points, _ = prepared(kind, count, None)
    with warnings.catch_warnings(action="ignore"):
        seconds, chosen = timed(lambda: ss.select(ss.Points(points), k, **keywords))
    return seconds, chosen.gap, peak_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("kind", "count", "k", "keywords", "widest_gap"),
    [
        ("square", 100_000, 100, {}, 0.007),
        ("topics", 100_000, 100, {}, 0.007),
        ("square", 10**6, 100, {"tol": 0.01}, 0.01),
        ("square", 10**7, 100, {"tol": 0.01}, 0.01),
        ("topics768", 60_000, 100, {"time_limit": 2}, None),
    ],
)
def test_all_cores(tabulate, kind, count, k, keywords, widest_gap):
    """Each case has a fresh process, so that its peak of memory is its own."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        seconds, gap, peak = pool.apply(on_all_cores, (kind, count, k, keywords))
    settings = ", ".join(f"`{name}={value}`" for name, value in keywords.items()) or "default"
    line = {"data": kind, "points": f"{count:,}", "k": k, "settings": settings, "seconds": seconds}
    tabulate(
        "cores", line | {"proven gap": f"{gap:.2%}" if gap < 1 else "none", "GiB": peak / 2**30}
    )
    assert gap <= widest_gap if widest_gap else seconds < 3
