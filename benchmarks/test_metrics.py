"""Sparse features, bits, mixed tables and SciPy's metrics; and the path over k."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import pairwise_distances

import sparse_select as ss
from sparse_select._costs import source_for

from .test_exact import timed
from .test_selection import ten_fasterpam_runs


@pytest.fixture
def tables(data):
    if data is None:
        pytest.skip("needs --data")
    bits = np.random.default_rng(0).random((700, 64)) < 0.2
    for points, metric in (bits, "jaccard"), (bits, "gower"), (sp.csr_array(bits), "cosine"):
        ss.select(ss.Points(points, metric=metric), 30)
    return data / "tables"


def texts(tables):
    return pd.read_csv(tables / "banking.csv.gz").text


def fingerprints(tables):
    return np.load(tables / "nci_fingerprints.npz")["A"] > 0


def rdkit_matrix(bits):
    """Returns a function, so that making RDKit's objects is not timed."""
    structures = pytest.importorskip("rdkit.DataStructs")
    vectors = [structures.CreateFromBitString("".join(map(str, row))) for row in bits.astype(int)]
    return lambda: np.array([structures.BulkTanimotoSimilarity(v, vectors, True) for v in vectors])


@pytest.mark.parametrize("k", [20, 200])
@pytest.mark.parametrize("name", ["banking texts", "NCI fingerprints"])
def test_against_a_matrix(tables, tabulate, name, k):
    if name == "banking texts":
        points, metric = TfidfVectorizer().fit_transform(texts(tables)), "cosine"
        matrix, building = timed(pairwise_distances, points, metric=metric)
    else:
        points, metric = fingerprints(tables), "tanimoto"
        matrix, building = timed(rdkit_matrix(points))
    _, measuring = timed(lambda: source_for(ss.Points(points, metric=metric)))
    found, ours = timed(lambda: ss.select(ss.Points(points, metric=metric), k))
    rows, searching = timed(ten_fasterpam_runs, matrix, k)
    line = {
        "data": name,
        "k": k,
        "ours, s": ours,
        "their time over ours": (building + searching) / ours,
    }
    line |= {"their cost over ours": f"{matrix[rows].min(axis=0).sum() / found.cost - 1:+.3%}"}
    tabulate("metrics", line | {"the same for the distances alone": building / measuring})


def many_points(tables, name, rng):
    if name == "texts":  # Each has the words of one question, and some of another's.
        counts = TfidfVectorizer().fit_transform(texts(tables))
        own, other = (counts[rng.integers(counts.shape[0], size=100_000)] for _ in range(2))
        other.data *= rng.random(other.nnz) < 0.3
        return own + other, "cosine"
    if name == "fingerprints":
        bits = fingerprints(tables)[rng.integers(4991, size=200_000)]
        bits[np.arange(len(bits))[:, None], rng.integers(2048, size=(len(bits), 4))] ^= True
        return bits, "tanimoto"
    frame = pd.read_csv(tables / "penguins.csv").sample(100_000, replace=True, random_state=0)
    sizes = frame.columns[1:5]
    frame[sizes] *= rng.normal(1, 0.03, (len(frame), 4))
    return frame, "gower"


@pytest.mark.parametrize("name", ["texts", "fingerprints", "mixed rows"])
def test_many_points(tables, tabulate, name):
    points, metric = many_points(tables, name, np.random.default_rng(0))
    _, seconds = timed(lambda: ss.select(ss.Points(points, metric=metric), 100, prove=False))
    tracemalloc.start()
    ss.select(ss.Points(points, metric=metric), 100, prove=False)
    size = tracemalloc.get_traced_memory()[1] / 2**30
    tracemalloc.stop()
    tabulate("many of a metric", {"data": f"{points.shape[0]:,} {name}", "s": seconds, "GiB": size})


@pytest.mark.parametrize(
    ("metric", "depth"), [("chebyshev", 4), ("chebyshev", 64), ("canberra", 64)]
)
def test_scipys_metrics(tables, tabulate, metric, depth):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(30, depth))[rng.integers(30, size=5000)] + rng.normal(
        size=(5000, depth)
    )
    _, theirs = timed(cdist, points, points, metric)
    _, ours = timed(lambda: ss.select(ss.Points(points, metric=metric), 30))
    line = {"metric": metric, "dimensions": depth, "select, s": ours}
    tabulate("SciPy's metrics", line | {"over one cdist": ours / theirs})


@pytest.mark.parametrize("name", ["days", "digits", "texts", "fingerprints", "cities"])
def test_path(tables, tabulate, name):
    points = {
        "days": lambda: ss.Points(np.load(tables / "days.npy")),
        "digits": lambda: ss.Points(load_digits().data),
        "texts": lambda: ss.Points(TfidfVectorizer().fit_transform(texts(tables)), metric="cosine"),
        "fingerprints": lambda: ss.Points(fingerprints(tables), metric="tanimoto"),
        "cities": lambda: ss.Points(pd.read_csv(tables / "us_cities.csv")),
    }[name]()
    ss.select(points, 3)
    path, ours = timed(ss.select_path, points, range(1, 41))
    calls, theirs = timed(lambda: [ss.select(points, k) for k in range(1, 41)])
    excess = max(own.cost / other.cost - 1 for own, other in zip(path, calls, strict=True))
    line = {
        "data": name,
        "points": points.shape[0],
        "path, s": ours,
        "share of 40 calls": ours / theirs,
    }
    line |= {"worst excess": f"{excess:.3%}", "widest gap": f"{max(own.gap for own in path):.2%}"}
    tabulate("path", line)
