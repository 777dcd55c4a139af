"""The GPU agrees with the CPU and with the certificates, on shapes that reach every kernel."""

import numpy as np
import pytest
from audit import audit, audit_selection
from back_ends import needs_gpu
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from random_problems import KINDS, random_problem
from scipy.spatial.distance import cdist

import sparse_select as ss
from sparse_select._api import relaxations
from sparse_select._api.arguments import Batch
from sparse_select._api.models import models_of
from sparse_select._costs import source_for
from sparse_select._selection.chains import Chain
from sparse_select._selection.restricted import Caps, gather_restricted

cupy = pytest.importorskip("cupy")
pytestmark = needs_gpu
BY_THRESHOLD = [ss.project_simplex, ss.project_l1_ball, ss.prox_linf]
dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.fixture(autouse=True)
def _no_memory_pool():
    """In a pool, compute-sanitizer cannot see where one array ends."""
    with cupy.cuda.using_allocator(lambda size: cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0)):
        yield


def assert_same_projection(project, x, *arguments, **options):
    expected = project(x, *arguments, **options)
    result = project(cupy.asarray(x), *arguments, **options)
    rounding = 32 * np.finfo(x.dtype).eps * np.nanmax(np.abs(x))
    assert_allclose(result.get(), expected, rtol=0, atol=rounding, strict=True)


@dtypes
@pytest.mark.parametrize("project", BY_THRESHOLD)
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((70, 16), 1),
        ((9, 2048), 1),
        ((3, 16_384), 1),
        ((2, 32_768), 1),
        ((5, 40_000), 1),
        ((1, 1_200_001), 1),
        ((2, 3000, 11), 1),
        ((5000, 3), 0),
        ((17_000, 2), 0),
    ],
)
def test_thresholds(project, dtype, shape, axis):
    x = np.random.default_rng(0).normal(size=shape).astype(dtype)
    for radius in 1, shape[axis] / 8, 2 * shape[axis]:
        assert_same_projection(project, x, radius, axis=axis)


@dtypes
@pytest.mark.parametrize("shape", [(300, 4, 3), (2, 600, 64), (1, 20_000, 8), (3, 5, 70_001)])
def test_l1inf_balls(dtype, shape):
    x = np.random.default_rng(0).normal(size=shape).astype(dtype)
    for radius in 1, shape[1], np.linspace(0, 6 * shape[1], shape[0]):
        assert_same_projection(ss.project_l1inf_ball, x, radius)


@dtypes
@pytest.mark.parametrize("tree", ["binary", "chain", "star", "random"])
@pytest.mark.parametrize(("shape", "axis"), [((700, 15), 1), ((2, 9000), 1), ((3, 300, 5), 1)])
def test_max_heaps(dtype, tree, shape, axis):
    rng = np.random.default_rng(0)
    if tree == "random":
        tree = rng.integers(-1, np.arange(shape[axis]))
    x = rng.normal(size=shape).astype(dtype)
    assert_same_projection(ss.project_max_heap, x, tree, axis=axis)


@pytest.mark.parametrize("model", ["budget", "max", "euclidean", "pairwise"])
@pytest.mark.parametrize("as_batch", [False, True])
@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from(KINDS))
def test_solvers(model, as_batch, seed, kind):
    costs, arguments = random_problem(seed, kind, model, largest=10 if model == "pairwise" else 50)
    solve = {"budget": ss.solve_budget, "pairwise": ss.solve_pairwise}.get(
        model, ss.solve_penalized
    )
    given = [cupy.asarray(costs)] if as_batch else cupy.asarray(costs)
    try:
        expected = solve(costs, **arguments)
    except ss.InfeasibleError:
        with pytest.raises(ss.InfeasibleError):
            solve(given, **arguments)
        return
    solution = solve(given, **arguments)[0] if as_batch else solve(given, **arguments)
    audit(solution, costs, **arguments)
    assert solution.status == expected.status
    assert solution.lower_bound <= expected.objective + 1e-9 * abs(expected.objective)


@pytest.mark.parametrize(("rows", "width"), [(6000, 6000), (30, 110_000), (600, 12)])
def test_working_sets_of_each_shape(rows, width):
    rng, coverage = np.random.default_rng(0), 200 if width < 100 else 1
    costs = cdist(rng.random((rows, 2)), rng.random((width, 2)))
    budget = max(rows // 3, 2 * coverage)
    solution = ss.solve_budget(cupy.asarray(costs), budget, coverage=coverage, tol=1e-2)
    assert solution.status == "optimal"
    expected = ss.solve_budget(costs, budget, coverage=coverage, tol=1e-2)
    assert solution.lower_bound <= expected.objective * (1 + 1e-12)
    assert expected.lower_bound <= solution.objective * (1 + 1e-12)


@pytest.mark.parametrize("model", [{"budget": 3}, {"penalty": 2.0}, {"penalty": 1.0, "norm": 2}])
@pytest.mark.parametrize("shape", [(40, 8, 100), (6, 64, 64)])
def test_the_gpu_finishes_a_batch_by_itself(model, shape, monkeypatch):
    costs = np.random.default_rng(0).random(shape, np.float32)
    monkeypatch.delattr(relaxations, "solve_job")
    solve = ss.solve_budget if "budget" in model else ss.solve_penalized
    for solution, matrix in zip(solve(cupy.asarray(costs), **model, tol=1e-3), costs, strict=True):
        audit(solution, matrix, **model)
        assert solution.gap <= 1e-3
    # With its iterations spent on the GPU, the host can only prove.
    spent = ss.each(own.n_iter for own in solve(cupy.asarray(costs), **model, tol=1e-3))
    assert solve(cupy.asarray(costs), **model, tol=1e-3, max_iter=spent).gaps.max() <= 1e-3


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("depth", [3, 7, 70])
@pytest.mark.parametrize("tails", [1, 30])
def test_a_screen_misses_no_pair(metric, depth, tails):
    rng = np.random.default_rng(0)
    cloud = 50 + rng.standard_t(tails, size=(1300, depth))
    source = source_for(ss.Points(cupy.asarray(cloud[:600]), cupy.asarray(cloud[660:]), metric))
    costs = source.gather(np.arange(600))
    name = metric.replace("manhattan", "cityblock")
    assert_allclose(costs, cdist(cloud[:600], cloud[660:], name), atol=1e-12)
    # Each limit lies just above one of its column's costs, where a careless screen would miss it.
    limits = np.nextafter(
        np.sort(costs, axis=0)[rng.integers(40, size=640), np.arange(640)], np.inf
    )
    counts, columns, values = source.backend.fetched(source.pairs(np.arange(600), limits))
    found = np.full(costs.shape, np.inf)
    found[np.repeat(np.arange(600), counts), columns] = values
    assert_array_equal(found, np.where(costs < limits, costs, np.inf))


@pytest.mark.parametrize("terms", [{"budget": 12}, {"penalty": 1.0, "coverage": 2, "include": [0]}])
def test_swaps_get_the_same_price(terms):
    costs, found = np.random.default_rng(0).random((200, 300)), []
    rows, chosen = np.arange(12, 200), np.arange(200) < 12
    for matrix in costs, cupy.asarray(costs):
        problem = models_of(Batch(matrix), **terms)[0].problem()
        caps = Caps(problem, np.zeros(problem.ceiling.size))
        caps.raise_to_fit(chosen.astype(float))
        subset = Chain(
            gather_restricted(problem, np.arange(12), caps.values), chosen[:12]
        ).at_best()
        reserves = problem.padded(subset.paid[:, -1])
        price = problem.backend.price_swaps
        row_terms = problem.constraint.penalty, problem.constraint.has_budget
        found += problem.map_rows(
            price, rows, reserves, *row_terms, problem.limits(reserves), subset
        )
    assert_allclose(found[1].changes, found[0].changes, atol=1e-12)
    assert_array_equal(found[1].leaving, found[0].leaving)


@pytest.mark.parametrize("depth", [2, 40])
def test_a_selection_is_proven_and_repeats_to_the_bit(depth):
    points = np.random.default_rng(0).normal(size=(1500, depth)).astype(np.float32)
    first, second = (ss.select(ss.Points(cupy.asarray(points)), 25) for _ in range(2))
    audit_selection(first, cdist(points, points), k=25)
    assert first.cost == pytest.approx(ss.select(ss.Points(points), 25).cost, rel=2e-3)
    assert_array_equal(first.relaxation.prices, second.relaxation.prices)
    assert_array_equal(first.indices, second.indices)
