"""`select` on points whose matrix is never held, each case in a fresh process on every core."""

import multiprocessing
import sys
import warnings
from unittest.mock import patch

import numpy as np
import pytest

import sparse_select as ss
from sparse_select_kernels.cpu.distances import screens

from .instances import embeddings, tsplib_points
from .test_memory import peak_bytes

TIME_LIMIT = 180
CASES = [
    *(("embeddings", 10_000, 64, k) for k in (10, 100, 1000, 5000)),
    *(("embeddings", 100_000, 64, k) for k in (10, 100, 1000, 5000)),
    ("normal", 100_000, 64, 100),
    ("cosine", 50_000, 768, 100),
    ("square", 100_000, 2, 100),
    ("square", 100_000, 2, 5000),
    ("usa13509", 13_509, 2, 100),
]


def points_of(kind, count, depth, data):
    rng = np.random.default_rng(2027)
    if kind == "usa13509":
        return tsplib_points(data, kind)
    if kind in ("normal", "square"):
        return rng.normal(size=(count, depth)) if kind == "normal" else rng.random((count, depth))
    return embeddings(rng, count, depth)


def measure(kind, count, depth, k, data):
    points, metric = (
        points_of(kind, count, depth, data),
        "cosine" if kind == "cosine" else "euclidean",
    )
    ss.select(ss.Points(points[:1500], metric=metric), 10, tol=1e-8)  # Loads kernels.
    name = "screen_by_products" if depth > 2 else "screen_by_boxes"
    screen, screened = getattr(screens, name), []

    def counting(rows, *arguments):
        screened.append(len(rows) * (arguments[2] if depth > 2 else arguments[1]).size)
        return screen(rows, *arguments)

    with patch.object(screens, name, counting), warnings.catch_warnings(action="ignore"):
        selection = ss.select(ss.Points(points, metric=metric), k, time_limit=TIME_LIMIT)
    return selection, sum(screened) / count**2, peak_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("kind", "count", "depth", "k"), CASES)
def test_scale(tabulate, data, kind, count, depth, k):
    if kind == "usa13509" and data is None:
        pytest.skip("needs --data")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        selection, passes, peak = pool.apply(measure, (kind, count, depth, k, data))
    first = next(point for point in selection.history if point.objective <= 1.01 * selection.cost)
    line = {"data": kind, "points": f"{count:,} x {depth}", "k": f"{k:,}"}
    line |= {"proven gap": f"{selection.gap:.2%}", "s to 1% of the final cost": first.seconds}
    tabulate("scale", line | {"seconds": selection.seconds, "passes": passes, "GiB": peak / 2**30})
    assert selection.relaxation.status == "optimal"
    assert selection.gap <= {"cosine": 0.015, "usa13509": 0.001}.get(kind, 0.01)
    assert peak < 4 * 2**30
