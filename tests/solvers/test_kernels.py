"""The parts whose faults the certificate would turn into mere slowness, each checked by itself."""

import numpy as np
import pytest
from audit import audit, subset_cost
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import sparse_select as ss
from sparse_select import reference
from sparse_select._api import relaxations
from sparse_select._api.arguments import Batch
from sparse_select._api.models import models_of
from sparse_select._relaxation.certificate import Certificate
from sparse_select._relaxation.progress import Progress
from sparse_select._relaxation.relaxation import Relaxation
from sparse_select._relaxation.stopping import Counters, Stop
from sparse_select._selection.chains import Chain, crossover
from sparse_select._selection.restricted import gather_restricted
from sparse_select_kernels.cpu.runtime.jit import hot_kernel
from sparse_select_kernels.cpu.runtime.team import SLOTS, Thread
from sparse_select_kernels.cpu.solver import cholesky
from sparse_select_kernels.cpu.solver.runners import Polish
from sparse_select_kernels.cpu.swaps.anneal import move_changes, sweep
from sparse_select_kernels.cpu.swaps.subset import open_subset
from sparse_select_kernels.records import Subproblem

seeds = st.integers(0, 10**6)
MODELS = [{"budget": 4}, {"penalty": 0.7}, {"budget": 5, "coverage": 2, "include": [3]}]


def problem_of(costs, **model):
    return models_of(Batch(costs), **model)[0].problem()


def plane(seed, rows, width):
    rng = np.random.default_rng(seed)
    return cdist(rng.random((rows, 2)), rng.random((width, 2)))


@pytest.mark.parametrize("model", MODELS[:2])
@pytest.mark.parametrize("costs", [plane(0, 90, 70), np.random.default_rng(0).random((30, 40))])
def test_the_polish_reaches_the_optimum_from_a_poor_start(costs, model):
    problem = problem_of(costs, **model)
    caps, scales = np.maximum(problem.ceiling, 1e-3), np.full(problem.ceiling.size, 0.1)
    polish = Polish(
        Subproblem(problem.pairs(problem.rows, caps), caps, problem.constraint.row_terms, 1.0)
    )
    polish.start(np.full(len(costs), 4 / len(costs)), caps / 4, scales, 1.0, 5.0, caps / 4, 10.0)
    polish.advance(1e-9, 40)
    assert polish.gap <= 1e-9
    certificate = Certificate(problem)
    certificate.offer_levels(polish.levels)
    certificate.offer_prices(polish.prices)
    solve = reference.solve_budget if "budget" in model else reference.solve_penalized
    optimum = solve(costs, **model, solver="HIGHS").objective
    assert_allclose(
        problem.in_user_units(certificate.upper, certificate.lower, 0.0)[:2], optimum, rtol=1e-6
    )


@hot_kernel
def factor_and_solve(thread, matrix, x):
    for panel in range(matrix.first.size):
        cholesky.factor_panel(thread, matrix, panel, 0)
    cholesky.solve(matrix, x)


@pytest.mark.parametrize("band", [1, 11, 40])
def test_the_cholesky_solves_a_banded_system(band):
    rng, size, panel = np.random.default_rng(0), 40, cholesky.PANEL
    factor = np.triu(np.tril(rng.normal(size=(size, size))), -band) + 6 * np.eye(size)
    dense, tops = factor @ factor.T, np.arange(0, size, panel)
    first = np.maximum(tops - band, 0) // panel * panel
    blocks = [
        np.tril(dense)[top : top + panel, left : top + panel].T.ravel()
        for top, left in zip(tops, first, strict=True)
    ]
    base = np.cumsum([0, *map(len, blocks)])[:-1] - panel * first
    matrix = cholesky.Envelope(first, base, np.concatenate(blocks), dense.diagonal().copy())
    x = rng.normal(size=size)
    expected = np.linalg.solve(dense, x)
    factor_and_solve(Thread(0, 1, np.zeros(SLOTS + 1, np.int64)), matrix, x)
    assert_allclose(x, expected, rtol=1e-9)


def whole_instance(costs, model):
    """With every pair, and the function that gives a mask's true excess cost."""
    problem = problem_of(costs, **model)
    terms = {"penalty": model.get("penalty", 0.0), "coverage": model.get("coverage", 1)}
    floor = terms["coverage"] * costs.min(axis=0).sum()
    instance = gather_restricted(problem, problem.rows, np.full(problem.ceiling.size, 100.0))
    return problem, instance, lambda mask: subset_cost(costs, np.flatnonzero(mask), **terms) - floor


def random_subset(problem, rng):
    mask = problem.constraint.round_randomly(np.full(problem.row_count, 0.3), problem.rows, rng)
    return mask if problem.constraint.has_budget else mask | (np.arange(mask.size) < 2)


def flipped(mask, *rows):
    return mask ^ np.isin(np.arange(mask.size), rows)


@pytest.mark.parametrize("model", MODELS)
@given(seeds)
def test_swaps_are_priced_exactly_after_any_exchanges(model, seed):
    rng = np.random.default_rng(seed)
    problem, instance, cost_of = whole_instance(plane(seed, 14, 25), model)
    start = random_subset(problem, rng)
    subset, best = open_subset(instance, start), start.copy()
    last, least = sweep(instance, subset, rng.integers(14, size=30), np.full(30, 2.0), best, np.inf)
    now = subset.is_open[:-1].astype(bool)
    assert (last, least) == pytest.approx((cost_of(now), cost_of(best)))
    assert least <= min(last, cost_of(start)) + 1e-12

    may_leave = np.flatnonzero(now & ~problem.constraint.forced)
    for row, change in zip(np.flatnonzero(~now), move_changes(instance, subset)[~now], strict=True):
        moves = [flipped(now, row, other) for other in may_leave]
        moves += [] if "budget" in model else [flipped(now, row)]
        assert change == pytest.approx(min(map(cost_of, moves)) - last, abs=1e-10)


@pytest.mark.parametrize("model", MODELS)
@given(seeds)
def test_a_crossover_is_feasible_and_no_worse_than_its_parents(model, seed):
    rng = np.random.default_rng(seed)
    problem, instance, cost_of = whole_instance(plane(seed, 30, 25), model)
    parents = [Chain(instance, random_subset(problem, rng)) for _ in range(2)]
    child = crossover(*parents, problem.constraint).best_mask
    assert cost_of(child) <= min(cost_of(parent.best_mask) for parent in parents) + 1e-12
    assert child.sum() == model.get("budget", child.sum())


def test_a_crossover_takes_the_better_side_of_each_region():
    line = np.array([[0.0], [1], [2], [20], [21], [22]])
    problem, instance, _ = whole_instance(cdist(line, line), {"budget": 2})
    parents = [Chain(instance, np.isin(np.arange(6), rows)) for rows in ([1, 3], [0, 4])]
    assert_array_equal(np.flatnonzero(crossover(*parents, problem.constraint).best_mask), [1, 4])


SMALL = [{"budget": 3}, {"penalty": 2.0}, {"penalty": 1.0, "norm": 2}]


@pytest.mark.parametrize("model", SMALL)
def test_the_compiled_driver_finishes_a_batch_by_itself(model, monkeypatch):
    costs = np.random.default_rng(0).random((20, 8, 100))
    monkeypatch.delattr(relaxations, "solve_job")
    solve = ss.solve_budget if "budget" in model else ss.solve_penalized
    for solution, matrix in zip(solve(costs, **model), costs, strict=True):
        audit(solution, matrix, **model)
        assert solution.gap <= 1e-4


@pytest.mark.parametrize(
    ("costs", "budget", "most"),
    [(plane(1, 600, 600), 30, 900), (np.random.default_rng(1).random((300, 300)), 10, 900)],
)
def test_eight_digits_take_few_iterations(costs, budget, most):
    assert ss.solve_budget(costs, budget, tol=1e-8).n_iter <= most


def test_a_high_coverage_takes_few_iterations():
    """Prices then lie just above their floor, and must move in steps of that size."""
    points = np.random.default_rng(0).normal(size=(1500, 64))
    assert ss.solve_budget(cdist(points, points[:60]), 300, coverage=15).n_iter < 450


@pytest.mark.parametrize("model", [{"budget": 60}, {"penalty": 0.3}])
def test_restrictions_of_one_problem_share_its_source_in_any_order(model):
    points = np.random.default_rng(0).random((900, 2))
    root, rows = problem_of(ss.Points(points), **model), np.arange(900)
    solve = ss.solve_budget if "budget" in model else ss.solve_penalized
    for include, exclude in (rows == 0, rows >= 500), (rows == 899, rows < 300):
        problem = problem_of(root.source, **model, include=include, exclude=exclude)
        relaxation = Relaxation(problem, Counters(), Progress())
        solution = relaxation.solution(1e-6, relaxation.run(Stop(1e-6, 10**6, np.inf)))
        masks = {"include": rows[include], "exclude": rows[exclude]}
        audit(solution, cdist(points, points), **model, **masks)
        assert solution.objective == pytest.approx(
            solve(cdist(points, points), **model, **masks).objective, rel=1e-4
        )
        assert problem.source is root.source
