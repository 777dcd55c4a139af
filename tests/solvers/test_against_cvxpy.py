"""The convex solvers give cvxpy's optimum, over every keyword and kind of cost."""

import warnings

import numpy as np
import pytest
from audit import audit
from hypothesis import given, settings
from hypothesis import strategies as st
from random_problems import KINDS, random_problem

import sparse_select as ss
from sparse_select import reference

pytestmark = pytest.mark.usefixtures("back_end")
TOL = 1e-7
seeds, kinds = st.integers(0, 10**6), st.sampled_from(KINDS)


def solvers(model):
    name = "solve_budget" if model == "budget" else "solve_penalized"
    return getattr(ss, name), getattr(reference, name)


def check(solve, solve_in_cvxpy, costs, arguments):
    solver = "CLARABEL" if arguments.get("norm") == 2 else "HIGHS"
    try:
        expected = solve_in_cvxpy(costs, **arguments, solver=solver).objective
    except ss.InfeasibleError:
        with pytest.raises(ss.InfeasibleError):
            solve(costs, **arguments, tol=TOL)
        return
    solution = solve(costs, **arguments, tol=TOL)
    audit(solution, costs, **arguments)
    assert solution.status == "optimal"
    assert solution.gap <= TOL
    cvxpy_error = 2e-6 * (1 + abs(expected))
    assert solution.lower_bound <= expected + cvxpy_error
    assert solution.objective == pytest.approx(expected, abs=cvxpy_error)


@pytest.mark.parametrize("model", ["budget", "max", "euclidean"])
@settings(max_examples=250)
@given(seeds, kinds, st.sampled_from([4, 14, 40]))
def test_a_problem_agrees(model, seed, kind, largest):
    check(*solvers(model), *random_problem(seed, kind, model, largest))


@pytest.mark.parametrize("model", ["budget", "max", "euclidean"])
@settings(max_examples=150)
@given(seeds, kinds)
def test_a_member_of_a_batch_agrees(model, seed, kind):
    solve, solve_in_cvxpy = solvers(model)

    def solve_as_batch(costs, **arguments):
        return solve([costs], **arguments)[0]

    check(solve_as_batch, solve_in_cvxpy, *random_problem(seed, kind, model))


@pytest.mark.parametrize("model", ["budget", "max", "euclidean"])
@given(seeds, kinds, st.sampled_from([1, 7, 45]))
def test_a_run_cut_short_is_still_feasible_and_bounded(model, seed, kind, max_iter):
    costs, arguments = random_problem(seed, kind, model, largest=60)
    costs[np.isinf(costs)] = 50
    with warnings.catch_warnings(action="ignore", category=ss.LimitWarning):
        try:
            solution = solvers(model)[0](costs, **arguments, max_iter=max_iter)
        except ss.InfeasibleError:
            with pytest.raises(ss.InfeasibleError):
                solvers(model)[1](costs, **arguments)
            return
    audit(solution, costs, **arguments)
    assert solution.n_iter <= max_iter


@pytest.mark.parametrize("model", ["budget", "max", "euclidean"])
@given(seeds, kinds)
def test_a_warm_start_from_an_unrelated_problem_does_no_harm(model, seed, kind):
    costs, arguments = random_problem(seed, kind, model)
    unrelated = ss.solve_budget(100 * np.random.default_rng(seed).normal(size=costs.shape), 2.5)
    solve, solve_in_cvxpy = solvers(model)

    def solve_warm(costs, **arguments):
        return solve(costs, **arguments, warm_start=unrelated)

    check(solve_warm, solve_in_cvxpy, costs, arguments)


@pytest.mark.host_only
@pytest.mark.parametrize("solver", ["CLARABEL", "HIGHS", "SCS"])
def test_the_reference_solves_an_example_that_can_be_checked_by_hand(solver):
    # Any one row pays 1 for its costs; half of each row serves every target for nothing.
    costs = [[0, 0, 1], [0, 1, 0], [1, 0, 0]]
    limits = {"solver": solver, "tol": 1e-7, "max_iter": 10_000, "time_limit": 30}
    assert reference.solve_budget(costs, 1.5, **limits).objective == pytest.approx(0, abs=1e-5)
    assert reference.solve_budget(costs, 1, **limits).objective == pytest.approx(1, abs=1e-5)
    result = reference.solve_penalized(costs, 1.0, **limits)
    assert result.objective == pytest.approx(1.5, abs=1e-5)
    np.testing.assert_allclose(result.levels, 0.5, atol=1e-4)
