import itertools

import numpy as np
import pytest
from audit import audit
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from random_problems import KINDS, random_problem

import sparse_select as ss
from sparse_select import reference

pytestmark = pytest.mark.usefixtures("back_end")
seeds, kinds = st.integers(0, 10**6), st.sampled_from(KINDS)


def best_subset_cost(costs, penalty, pair_penalty, weights=1.0, outlier_cost=np.inf, **rows):
    count, width = costs.shape
    opened = np.array(list(itertools.product([0.0, 1.0], repeat=count)))
    opened = opened[opened[:, rows.get("include", [])].all(axis=1)]
    opened = opened[~opened[:, rows.get("exclude", [])].any(axis=1)]
    nearest = np.minimum(np.where(opened[:, :, None], costs, np.inf).min(axis=1), outlier_cost)
    serves_all = np.isfinite(nearest).all(axis=1)
    opened, nearest = opened[serves_all], nearest[serves_all]
    totals = nearest @ np.broadcast_to(weights, width) + opened @ np.broadcast_to(penalty, count)
    totals += ((opened @ np.triu(pair_penalty, 1)) * opened).sum(axis=1)
    return totals.min(initial=np.inf)


def assert_stationary(solution, costs, penalty, pair_penalty, tol, **terms):
    """The point must solve the convex problem whose penalties are the slope there."""
    slope = (pair_penalty - np.diag(np.diag(pair_penalty))) @ solution.levels
    linearised = solution.objective + 0.5 * slope @ solution.levels
    best = reference.solve_penalized(costs, penalty + slope, solver="HIGHS", **terms).objective
    assert solution.status == "stationary"
    assert linearised - best <= tol * (linearised - solution.floor) + 1e-7 * (1 + abs(best))


@pytest.mark.parametrize("as_batch", [False, True])
@settings(max_examples=150)
@given(seeds, kinds)
def test_no_worse_than_any_subset_and_stationary(as_batch, seed, kind):
    costs, arguments = random_problem(seed, kind, "pairwise", largest=12)
    best = best_subset_cost(costs, **arguments)
    assume(best < np.inf)
    solution = ss.solve_pairwise([costs] if as_batch else costs, **arguments, tol=1e-6)
    solution = solution[0] if as_batch else solution
    audit(solution, costs, **arguments)
    assert solution.objective <= best + 1e-10 * (1 + abs(best))
    assert_stationary(solution, costs, **arguments, tol=1e-6)


def test_twelve_rows_are_all_searched():
    rng = np.random.default_rng(0)
    for costs in rng.random((10, 12, 40)):
        pairs = np.triu(rng.exponential(size=(12, 12)) ** 2, 1)
        solution = ss.solve_pairwise(costs, 0.2, pairs + pairs.T)
        assert solution.objective <= best_subset_cost(costs, 0.2, pairs) + 1e-10


def test_it_descends_below_the_best_subset():
    costs, pairs = np.eye(3), np.full((3, 3), 0.1)
    solution = ss.solve_pairwise(costs, 1.0, pairs)
    assert best_subset_cost(costs, 1.0, pairs) == 2
    np.testing.assert_allclose(solution.levels, 0.5, atol=1e-3)
    assert solution.objective == pytest.approx(1.5 + 3 * 0.1 / 4, abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_more_rows_than_can_be_enumerated(seed):
    rng = np.random.default_rng(seed)
    costs, pairs = rng.random((40, 60)), 0.01 * 3**seed * np.triu(rng.random((40, 40)))
    arguments = {"penalty": 0.1, "pair_penalty": pairs + pairs.T}
    solution = ss.solve_pairwise(costs, **arguments)
    audit(solution, costs, **arguments)
    assert_stationary(solution, costs, **arguments, tol=1e-4)
    again = ss.solve_pairwise(costs, **arguments, warm_start=solution)
    assert again.objective <= solution.objective + 1e-12


def test_a_limit_still_gives_a_feasible_point():
    costs = np.random.default_rng(0).random((30, 50))
    with pytest.warns(ss.LimitWarning):
        solution = ss.solve_pairwise(costs, 1.0, 0.1, max_iter=2)
    audit(solution, costs, penalty=1.0, pair_penalty=0.1)
    assert (solution.status, solution.n_iter) == ("max_iter", 2)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([[0, 1], [2, 0]], r"symmetric, but pair_penalty\[0, 1\]"),
        ([[0, -1], [-1, 0]], r"non-negative, but pair_penalty\[0, 1\]"),
        (np.ones((3, 3)), r"shape \(2, 2\)"),
    ],
)
def test_bad_pair_penalties_are_named(pairs, message):
    with pytest.raises(ValueError, match=message):
        ss.solve_pairwise(np.eye(2), 1.0, pairs)
