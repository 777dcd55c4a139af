"""`select` against enumeration and FasterPAM, and what its result promises."""

import itertools
import pickle

import kmedoids
import numpy as np
import pytest
import scipy.sparse
from audit import audit_selection, subset_cost
from hypothesis import given, settings
from hypothesis import strategies as st
from random_problems import KINDS, random_problem
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.neighbors import kneighbors_graph

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")


def selection_problem(seed, kind, model, largest=10):
    costs, arguments = random_problem(seed, kind, model, largest)
    coverage = arguments["coverage"] = int(arguments.get("coverage", 1))
    if model == "budget":
        allowed = len(costs) - len(arguments.get("exclude", []))
        arguments["k"] = min(int(arguments.pop("budget")), allowed, costs.shape[1] * coverage)
    return costs, arguments


def best_by_enumeration(costs, k=None, include=(), exclude=(), **terms):
    free = sorted(set(range(len(costs))) - {*include, *exclude})
    sizes = range(len(free) + 1) if k is None else [k - len(set(include))]
    subsets = (rows for size in sizes if size >= 0 for rows in itertools.combinations(free, size))
    return min((subset_cost(costs, [*include, *rows], **terms) for rows in subsets), default=np.inf)


def check_against_enumeration(seed, kind, model):
    costs, arguments = selection_problem(seed, kind, model)
    best = best_by_enumeration(costs, **arguments)
    if best == np.inf:
        with pytest.raises((ss.InfeasibleError, RuntimeError)):
            ss.select(costs, **arguments)
        return
    selection = ss.select(costs, **arguments)
    audit_selection(selection, costs, **arguments)
    assert selection.cost == pytest.approx(best, rel=1e-9, abs=1e-12)
    assert selection.lower_bound <= best + 1e-12 * abs(best)


@pytest.mark.parametrize("model", ["budget", "max"])
@settings(max_examples=150)
@given(st.integers(0, 10**6), st.sampled_from(KINDS))
def test_small_problems_get_their_best_subset(model, seed, kind):
    check_against_enumeration(seed, kind, model)


def planar(count, seed=0):
    points = np.random.default_rng(seed).random((count, 2))
    return cdist(points, points)


@pytest.mark.parametrize(
    ("costs", "k"),
    [
        (planar(700), 25),
        (cdist(*[load_digits().data[:600]] * 2), 12),
        (np.random.default_rng(1).random((300, 300)), 15),
    ],
)
def test_no_worse_than_ten_runs_of_fasterpam(costs, k):
    runs = [kmedoids.fasterpam(costs.T.copy(), k, random_state=s, n_cpu=1) for s in range(10)]
    selection = ss.select(costs, k)
    audit_selection(selection, costs, k=k)
    assert selection.cost <= min(subset_cost(costs, run.medoids) for run in runs) * (1 + 1e-12)


def test_no_single_swap_improves_a_subset_with_every_keyword():
    rng, costs = np.random.default_rng(0), planar(400)
    terms = {"weights": rng.lognormal(size=400), "coverage": 2, "outlier_cost": 0.25}
    selection = ss.select(costs, 14, include=[3], exclude=range(100, 150), **terms)
    audit_selection(selection, costs, k=14, include=[3], exclude=range(100, 150), **terms)
    chosen = set(selection.indices)
    for entering in set(range(400)) - chosen - set(range(100, 150)):
        for leaving in chosen - {3}:
            swapped = list(chosen - {leaving} | {entering})
            assert subset_cost(costs, swapped, **terms) >= selection.cost * (1 - 1e-12)


def test_the_answer_depends_on_the_seed_alone():
    costs, results = np.random.default_rng(0).random((500, 500)), []
    for threads in 1, 2, 3:
        ss.set_num_threads(threads)
        results.append(ss.select(costs, 30, random_state=4))
    ss.set_num_threads(None)
    assert len({(result.cost, result.lower_bound, *result.indices) for result in results}) == 1


def test_a_batch_takes_any_mixture_of_costs():
    points = np.random.default_rng(0).random((40, 3))
    costs = cdist(points, points)
    batch = ss.select([ss.Points(points), costs, costs[:20, :30]], ss.each([3, 3, 5]))
    assert [selection.indices.size for selection in batch] == [3, 3, 5]
    np.testing.assert_array_equal(batch[0].indices, batch[1].indices)
    with pytest.raises(ValueError, match="problem 1 of the batch: k is 25"):
        ss.select([costs, costs[:20]], 25)


def test_a_selection_is_immutable_and_picklable():
    selection = pickle.loads(pickle.dumps(ss.select(planar(30)[:20], 4)))
    assert repr(selection).startswith("Selection(4 of 20 candidates x 30 targets, optimal")
    with pytest.raises(ValueError, match="read-only"):
        selection.indices[0] = 1
    with pytest.raises(AttributeError):
        selection.cost = 0


def test_a_warm_start_is_never_lost():
    costs = np.random.default_rng(0).random((300, 300))
    first = ss.select(costs, 12)
    with pytest.warns(ss.LimitWarning):
        assert ss.select(costs, 12, warm_start=first, time_limit=0).cost <= first.cost
    assert ss.select(costs, 20, warm_start=first).indices.size == 20
    assert ss.solve_budget(costs, 12, warm_start=first).status == "optimal"


@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"time_limit": 0}])
def test_a_limit_still_gives_a_good_subset_and_a_true_bound(limit):
    costs = planar(800)
    with pytest.warns(ss.LimitWarning, match=next(iter(limit))):
        early = ss.select(costs, 20, **limit)
    audit_selection(early, costs, k=20)
    assert early.status == next(iter(limit))
    assert early.lower_bound <= (best := ss.select(costs, 20).cost) <= early.cost < 1.04 * best


def test_a_wide_gap_is_feasible_and_no_warning():
    selection = ss.select(np.random.default_rng(0).random((80, 80)), 5)
    assert (selection.status, selection.relaxation.status) == ("feasible", "optimal")
    assert selection.gap > 0.05


@pytest.mark.parametrize("costs", [np.zeros((5, 5)), np.full((5, 5), 7), ss.Points([[1]] * 3)])
def test_equal_costs_give_k_distinct_rows_at_once(costs):
    selection = ss.select(costs, np.int64(2))
    assert (selection.status, selection.gap, selection.relaxation.n_iter) == ("optimal", 0, 0)
    assert len(set(selection.indices)) == 2


def test_many_ties_give_k_distinct_rows_and_the_same_each_time():
    costs = np.random.default_rng(0).integers(4, size=(100, 100))
    first, second = (ss.select(costs, 80) for _ in range(2))
    audit_selection(first, costs, k=80)
    np.testing.assert_array_equal(first.indices, second.indices)


@pytest.mark.parametrize("jitter", [0, 1e-12, 1e-7, 1e-4])
@pytest.mark.parametrize("k", [4, 7, 8])
def test_repeated_points_on_a_grid_whose_ties_rounding_breaks(jitter, k):
    rng = np.random.default_rng(0)
    points = 0.1 * rng.integers(1, 4, size=(300, 2)) + jitter * rng.random((300, 2))
    assert ss.select(ss.Points(points), k, max_iter=5000).status == "optimal"


def test_the_obvious_shapes():
    assert ss.select([[3, 1, 2]], 1).cost == 6
    assert list(ss.select([[3], [1], [2]], 1).indices) == [1]
    assert list(ss.select(planar(6), 6).labels) == list(range(6))


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e6), (1, -2)])
def test_scale_and_shift_leave_the_subset_alone(scale, shift):
    costs = planar(200)
    moved = ss.select(scale * costs + shift, 8)
    assert list(moved.indices) == list(ss.select(costs, 8).indices)


def test_a_huge_cost_acts_as_a_forbidden_pair():
    costs = planar(200)
    written, forbidden = (ss.select(np.where(costs < 0.3, costs, big), 12) for big in (1e9, np.inf))
    assert written.cost == pytest.approx(forbidden.cost, rel=1e-12)


def test_a_target_of_no_weight_still_gets_its_nearest_row():
    costs, weights = planar(50), np.r_[np.zeros(10), np.ones(40)]
    selection = ss.select(costs, 5, weights=weights)
    np.testing.assert_array_equal(selection.labels, costs[selection.indices].argmin(axis=0))


def test_outliers_have_no_label():
    selection = ss.select(ss.Points([[0], [1], [2], [90]]), 1, outlier_cost=5)
    assert (list(selection.labels), selection.cost) == ([0, 0, 0, -1], 7)


def test_no_row_may_be_worth_its_penalty():
    selection = ss.select(planar(600), penalty=100, outlier_cost=0.1)
    assert (selection.indices.size, set(selection.labels)) == (0, {-1})
    assert selection.cost == pytest.approx(60)


def test_a_graph_in_pieces_is_infeasible():
    rng = np.random.default_rng(0)
    points = rng.random((2000, 2)) + 10 * rng.integers(5, size=(2000, 1))
    graph = kneighbors_graph(points, 10, mode="distance", include_self=True).T
    with pytest.raises(ss.InfeasibleError, match="outlier_cost"):
        ss.select(graph, 3)
    assert ss.select(graph, 3, outlier_cost=1).indices.size == 3


def test_a_feasible_relaxation_with_no_subset_says_so():
    edges = list(itertools.combinations(range(4), 2))
    touches = scipy.sparse.csr_array([[vertex in edge for edge in edges] for vertex in range(4)])
    with pytest.raises(ss.InfeasibleError, match="no 2 rows serve every target"):
        ss.select(touches, 2)
    assert ss.select(touches, 3).cost == 6


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, TypeError, "needs k or penalty"),
        ({"k": 2.5}, TypeError, "k must be an integer"),
        ({"k": 0}, ValueError, "k must be at least 1"),
        ({"k": 9, "exclude": [0, 1]}, ValueError, "only 8 rows"),
        ({"k": 5}, ValueError, r"ss\.Points.*coverage"),
        ({"k": 1, "include": [0, 1]}, ss.InfeasibleError, "include opens 2 rows"),
        ({"k": 2, "coverage": 1.5}, ValueError, "whole number"),
        ({"k": 2, "coverage": 3}, ss.InfeasibleError, "below the coverage"),
        ({"k": 2, "random_state": "x"}, ValueError, "random_state"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        ss.select(np.ones((10, 4)), **arguments)
