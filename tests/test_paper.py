"""The printed algorithms take the printed steps and reach the optimum."""

import doctest
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sparse_select import paper

pytestmark = pytest.mark.usefixtures("back_end")
TIGHT = {"mu": 1.0, "eps": 1e-8}
ALGORITHMS = [
    partial(paper.algorithm1, budget=1.5),
    partial(paper.algorithm2, penalty=0.3, pair_penalty=0.1),
]


@st.composite
def cost_matrices(draw):
    generator = np.random.default_rng(draw(st.integers(0, 1000)))
    costs = generator.uniform(-1, 1, (draw(st.integers(1, 6)), draw(st.integers(1, 6))))
    # Row 0 stays allowed, so every budget is feasible.
    costs[1:][generator.random(costs[1:].shape) < draw(st.sampled_from([0, 0.3]))] = np.inf
    return costs


def assert_optimal(assignment, costs, penalties, budget):
    forbidden = np.isinf(costs)
    z = cp.Variable(costs.shape)
    levels = cp.max(z, axis=1)
    objective = cp.sum(cp.multiply(np.where(forbidden, 0, costs), z)) + penalties @ levels
    constraints = [z >= 0, z <= ~forbidden, cp.sum(z, axis=0) == 1, cp.sum(levels) <= budget]
    best = cp.Problem(cp.Minimize(objective), constraints).solve(cp.CLARABEL)
    z.value = assignment
    assert objective.value == pytest.approx(best, abs=1e-5)
    assert max(np.max(constraint.violation()) for constraint in constraints) < 1e-6


@settings(max_examples=20)
@given(cost_matrices(), st.sampled_from([1, 1.5, 2, 7]))
def test_algorithm1_solves_the_budget_problem(costs, budget):
    result = paper.algorithm1(costs, budget, **TIGHT)
    assert_optimal(result.assignment, costs, np.zeros(len(costs)), budget)


@settings(max_examples=20)
@given(cost_matrices(), st.sampled_from([0, 0.2, 2]))
def test_algorithm2_without_pairs_solves_the_penalised_problem(costs, largest):
    penalties = np.linspace(largest, 0, len(costs))
    result = paper.algorithm2(costs, penalties, 0, **TIGHT)
    assert_optimal(result.assignment, costs, penalties, len(costs))


@settings(max_examples=10)
@given(cost_matrices())
def test_algorithm2_solves_its_own_linearisation(costs):
    pairs = np.random.default_rng(0).uniform(0, 0.2, (len(costs), len(costs)))
    pairs += pairs.T
    assignment = paper.algorithm2(costs, 0.1, pairs, **TIGHT).assignment
    np.fill_diagonal(pairs, 0)
    assert_optimal(assignment, costs, 0.1 + pairs @ assignment.max(axis=1), len(costs))


def test_first_iteration_starts_from_the_identity():
    # Z halves I; A projects the columns [0.5, -1] and [-1, 0.5], which gives I again.
    assignment, error1, error2 = paper.algorithm1([[0, 1], [1, 0]], 1, mu=1, max_iter=1)
    assert_allclose(assignment, np.eye(2) / 2)
    assert_allclose([error1, error2], [[0.5], [0.5]])


def test_each_pair_counts_once_and_the_diagonal_not_at_all():
    # The first Z step solves y = 1 - 0.1 - 0.5 y for both rows.
    pairs = [[np.nan, 0.5], [0.5, -1]]
    result = paper.algorithm2(np.zeros((2, 2)), 0.1, pairs, max_iter=1, **TIGHT)
    assert_allclose(result.assignment, 0.6 * np.eye(2))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_runs_stop_at_the_first_limit_reached(algorithm):
    run = partial(algorithm, np.random.default_rng(0).random((4, 6)), mu=1.0, eps=1e-4)
    full = run()
    errors = np.maximum(full.error1, full.error2)
    assert errors[-1] <= 1e-4 < errors[:-1].min()
    assert_array_equal(run(max_iter=3).error1, full.error1[:3])
    assert_array_equal(run(time_limit=0).error2, full.error2[:1])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"costs": [1, 2]}, ValueError, "costs must be 2-D"),
        ({"costs": [[]]}, ValueError, "not empty"),
        ({"costs": [[0, 1], [np.nan, 0]]}, ValueError, r"costs\[1, 0\] is nan"),
        ({"costs": [[0, -np.inf]]}, ValueError, r"costs\[0, 1\] is -inf"),
        ({"costs": [[0, np.inf]]}, ValueError, "column 1"),
        ({"mu": 0}, ValueError, "mu must be positive"),
        ({"eps": np.nan}, ValueError, "eps must be non-negative"),
        ({"max_iter": 0}, ValueError, "max_iter must be at least 1"),
        ({"max_iter": 2.5}, TypeError, "max_iter must be an integer"),
        ({"time_limit": -1}, ValueError, "time_limit must be non-negative"),
    ],
)
def test_bad_shared_arguments_are_named(algorithm, arguments, error, message):
    with pytest.raises(error, match=message):
        algorithm(**{"costs": np.eye(2), **arguments})


def test_a_budget_below_one_is_refused():
    with pytest.raises(ValueError, match="budget must be at least 1"):
        paper.algorithm1(np.eye(2), 0.5)


@pytest.mark.parametrize(
    ("penalty", "pair_penalty", "message"),
    [
        ([1, -1], 0, r"penalty\[1\] is -1"),
        ([1, 1, 1], 0, r"penalty .* shape \(2,\)"),
        (1, [1, 1], r"pair_penalty .* shape \(2, 2\)"),
        (1, [[0, -1], [-1, 0]], r"pair_penalty\[0, 1\] is -1"),
        (1, [[0, 1], [2, 0]], "pair_penalty must be symmetric"),
    ],
)
def test_bad_penalties_are_named(penalty, pair_penalty, message):
    with pytest.raises(ValueError, match=message):
        paper.algorithm2(np.eye(2), penalty, pair_penalty)


def test_docstring_examples_run():
    result = doctest.testmod(paper)
    assert result.attempted
    assert not result.failed
