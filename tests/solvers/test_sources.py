"""Sparse matrices and points give what their dense matrix gives."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from audit import audit, audit_selection
from hypothesis import given, settings
from hypothesis import strategies as st
from random_problems import KINDS, as_sparse, random_problem
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")
SOLVERS = {
    "budget": ss.solve_budget,
    "max": ss.solve_penalized,
    "euclidean": ss.solve_penalized,
    "pairwise": ss.solve_pairwise,
}
METRICS = ["euclidean", "sqeuclidean", "cosine", "manhattan"]


def matrix_of(points):
    candidates, targets = points.candidates.astype(float), points.targets.astype(float)
    if points.metric == "cosine":
        units = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (candidates, targets))
        return cdist(*units, "sqeuclidean") / 2
    return cdist(candidates, targets, points.metric.replace("manhattan", "cityblock"))


def assert_same_as_dense(solver, source, costs, arguments):
    try:
        expected = solver(costs, **arguments)
    except ss.InfeasibleError:
        with pytest.raises(ss.InfeasibleError):
            solver(source, **arguments)
        return
    solution = solver(source, **arguments)
    audit(solution, costs, **arguments)
    assert solution.status == expected.status
    if solver is not ss.solve_pairwise:
        slack = 1e-4 * (expected.objective - expected.floor) + 1e-12 * abs(expected.objective)
        assert solution.objective == pytest.approx(expected.objective, abs=1.01 * slack)


@pytest.mark.parametrize("model", SOLVERS)
@given(st.integers(0, 10**6), st.sampled_from(KINDS))
def test_a_sparse_matrix_equals_a_dense_one_with_forbidden_pairs(model, seed, kind):
    costs, arguments = random_problem(seed, kind, model, largest=12 if model == "pairwise" else 60)
    assert_same_as_dense(SOLVERS[model], as_sparse(costs), costs, arguments)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia"])
def test_a_stored_zero_is_free_and_a_missing_entry_forbidden(form):
    costs = np.array([[0, 5, np.inf], [np.inf, 0, 5], [np.inf, np.inf, 0]])
    sparse = as_sparse(costs).asformat(form)
    assert ss.select(sparse, 2).cost == 5
    with pytest.raises(ss.InfeasibleError):
        ss.select(sparse, 1)


def test_sparse_input_is_checked_and_left_alone():
    repeated = scipy.sparse.csr_matrix(([2.0, 1.0, 4.0], [1, 0, 1], [0, 3]))
    assert ss.solve_budget(repeated, 1).objective == 7
    assert list(repeated.indices) == [1, 0, 1]
    with pytest.raises(ValueError, match="nan at row 1, column 2"):
        ss.solve_budget(scipy.sparse.coo_array(([1, np.nan], ([0, 1], [0, 2]))), 1)


def test_a_sparse_graph_too_large_to_be_dense():
    nodes = np.arange(99_000)
    neighbours = (nodes[:, None] + [-1, 0, 1]) % nodes.size
    entries = np.tile([1.0, 0.0, 1.0], nodes.size), (np.repeat(nodes, 3), neighbours.ravel())
    solution = ss.solve_penalized(scipy.sparse.csr_array(entries), 2.0, tol=0.05)
    assert solution.lower_bound <= nodes.size / 3 * 4 <= solution.objective * (1 + 1e-12)
    assert solution.status == "optimal"


def random_points(seed):
    """Too many to be measured at once, so that they go through the screens."""
    rng = np.random.default_rng(seed)
    depth, count = rng.choice([1, 2, 5, 6, 17, 40]), rng.integers(520, 700)
    cloud = [
        rng.normal(size=(2 * count, depth)),
        rng.standard_t(1.5, size=(2 * count, depth)),
        rng.integers(1, 4, size=(2 * count, depth)),
        rng.normal(size=(2 * count, depth)) + 1e4 * rng.integers(1, 4, size=(2 * count, 1)),
    ][rng.integers(4)] * 10.0 ** rng.integers(-9, 10)
    cloud = cloud.astype(np.float32 if rng.random() < 0.5 else float)
    targets = cloud[count + 9 :] if rng.random() < 0.4 else None
    metric = rng.choice(METRICS)
    metric = "euclidean" if metric == "cosine" and depth < 3 else metric
    return ss.Points(cloud[:count], targets, metric), rng


def check_points(seed, model):
    points, rng = random_points(seed)
    costs = matrix_of(points)
    unit, width = np.median(costs) or costs.max(), costs.shape[1]
    arguments = {"budget": rng.choice([3, 20, 200])} if model == "budget" else {"penalty": 3 * unit}
    optional = {"exclude": np.arange(0, len(costs), 3), "outlier_cost": 0.7 * unit}
    if model == "euclidean":
        arguments["norm"] = 2
    else:
        weights = rng.lognormal(size=width) * (rng.random(width) < 0.9)
        optional |= {"weights": weights, "coverage": 2, "include": [1]}
    arguments |= {name: value for name, value in optional.items() if rng.random() < 0.3}
    assert_same_as_dense(SOLVERS[model], points, costs, arguments)


@pytest.mark.parametrize("model", ["budget", "max", "euclidean"])
@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_points_equal_their_matrix(model, seed):
    check_points(seed, model)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("depth", [3, 24])
def test_every_source_selects_as_well(metric, depth):
    points = ss.Points(np.random.default_rng(0).normal(size=(600, depth)), metric=metric)
    costs = matrix_of(points)
    selections = [ss.select(source, 10) for source in (costs, points, as_sparse(costs))]
    for selection in selections:
        audit_selection(selection, costs, k=10)
        assert selection.cost == pytest.approx(selections[0].cost, rel=1e-3)


@pytest.mark.parametrize("depth", [2, 30])
def test_points_give_the_same_bits_on_any_threads_and_leave_blas_alone(depth):
    points, results = ss.Points(np.random.default_rng(0).normal(size=(2500, depth))), []
    before = [library["num_threads"] for library in threadpool_info()]
    for threads in 1, 3:
        ss.set_num_threads(threads)
        results.append(ss.select(points, 60))
    ss.set_num_threads(None)
    assert len({(result.cost, result.lower_bound, *result.labels) for result in results}) == 1
    assert [library["num_threads"] for library in threadpool_info()][: len(before)] == before


def test_close_float32_points_far_from_the_origin():
    assert ss.select(ss.Points(np.float32([[10000], [10001]])), 1).cost == 1


@pytest.mark.parametrize("depth", [2, 12])
@pytest.mark.parametrize("metric", METRICS)
def test_a_point_is_exactly_at_itself_among_map_coordinates(metric, depth):
    sites = 5e6 + 100 * np.random.default_rng(0).random((600, depth))
    selection = ss.select(ss.Points(sites, sites[:550].copy(), metric), 550)
    assert (selection.cost, selection.gap) == (0, 0)


@pytest.mark.host_only
def test_points_never_hold_their_matrix():
    points = ss.Points(np.random.default_rng(0).normal(size=(12_000, 16)))
    ss.select(ss.Points(points.candidates[:900]), 9)  # Compiling allocates too.
    tracemalloc.start()
    selection = ss.select(points, 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert selection.relaxation.status == "optimal"
    assert peak < 12_000**2 * 4 / 3


def test_points_too_large_for_memory_are_refused_at_once():
    with pytest.raises(MemoryError, match="GiB"):
        ss.Points(np.broadcast_to(1.0, (10**9, 10**3)))


def test_points_are_a_snapshot():
    features = np.array([[0.0], [1.0], [2.0]])
    points = ss.Points(features)
    features[:] = np.nan
    assert ss.select(points, 1).cost == 2


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([[1, 0]], [[1, np.nan]]), ValueError, r"targets\[0, 1\] is nan"),
        (([[1, 0]], [[1]]), ValueError, "2 coordinates, but targets have 1"),
        (([1, 2, 3],), ValueError, "one point a row"),
        (([[1]], None, "l3"), ValueError, "metric must be a function or one of"),
        ((scipy.sparse.eye_array(2), None, "gower"), TypeError, "takes dense"),
    ],
)
def test_bad_points_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        ss.Points(*arguments)
