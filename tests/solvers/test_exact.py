"""`select(exact=True)`."""

import itertools
import signal

import numpy as np
import pytest
import stress_exact
from audit import audit_selection
from random_problems import as_sparse
from scipy.spatial.distance import cdist
from textbook import best_rows

import sparse_select as ss
from sparse_select._selection import annealing
from sparse_select._selection.exact import budget_price, reduction

# Each target is free for two of three sites, so one site leaves a target to pay 9. Half of each
# site would serve them all, at 1.5 times the penalty.
TRIANGLE = np.array([[0.0, 0, 9], [9, 0, 0], [0, 9, 0]])


def jittered_grid(side, seed=0):
    grid = np.indices((side, side)).reshape(2, -1).T
    return grid + np.random.default_rng(seed).random(grid.shape) / 2


@pytest.mark.parametrize("seed", range(120))
def test_seeded_problems_agree_with_highs(seed):
    stress_exact.check(seed)


def test_the_bound_passes_what_the_prices_prove():
    usual, exact = ss.select(TRIANGLE, penalty=1), ss.select(TRIANGLE, penalty=1, exact=True)
    assert (usual.status, usual.cost, usual.lower_bound) == (
        "feasible",
        2,
        pytest.approx(1.5, 1e-3),
    )
    assert (exact.status, exact.cost, exact.lower_bound, exact.gap) == ("optimal", 2, 2, 0)
    assert exact.relaxation.lower_bound == pytest.approx(1.5)


def test_a_small_problem_agrees_with_enumeration(back_end):
    costs = np.random.default_rng(5).random((16, 40))
    least = min(
        costs[list(rows)].min(axis=0).sum() for rows in itertools.combinations(range(16), 4)
    )
    found = ss.select(costs, 4, exact=True)
    assert found.relaxation.objective < 0.999 * least
    assert found.cost == pytest.approx(least, rel=1e-12)
    assert least * (1 - 1e-9) <= found.lower_bound <= least


def test_every_form_of_costs_gives_the_optimum(back_end):
    points = jittered_grid(24)
    costs = cdist(points, points)
    expected = ss.select(costs, 110, exact=True)
    assert expected.cost > expected.relaxation.objective * (1 + 1e-5)
    for form in ss.Points(points), as_sparse(np.where(costs < 5, costs, np.inf)):
        found = ss.select(form, 110, exact=True)
        assert (found.status, found.cost) == ("optimal", pytest.approx(expected.cost, rel=2e-9))


def test_regions_agree_with_highs_where_one_tree_is_slow(monkeypatch):
    points, steps, step = jittered_grid(18, seed=1), [], budget_price.PriceSearch.step
    monkeypatch.setattr(
        budget_price.PriceSearch, "step", lambda *own: steps.append(1) or step(*own)
    )
    costs = np.floor(100 * cdist(points, points))
    costs[costs > 300] = np.inf
    for k in 70, 95:
        assert ss.select(costs, k, exact=True).cost == costs[best_rows(costs, k)].min(axis=0).sum()
    assert steps


def test_threads_do_not_change_the_answer():
    costs, answers = np.random.default_rng(1).integers(100, size=(90, 300)), []
    try:
        for threads in 1, 3:
            ss.set_num_threads(threads)
            found = ss.select(costs, 3, exact=True)
            answers.append((found.indices.tolist(), found.history[-1].iteration))
    finally:
        ss.set_num_threads(None)
    assert answers[0] == answers[1]


def test_a_limit_returns_the_best_subset_and_the_trees_bound():
    costs = np.random.default_rng(0).random((150, 150))
    with pytest.warns(ss.LimitWarning, match="max_iter"):
        found = ss.select(costs, 10, exact=True, max_iter=20_000)
    audit_selection(found, costs, 10, exact=True)
    assert found.relaxation.objective < found.lower_bound < found.cost
    with pytest.warns(ss.LimitWarning, match="time_limit"):
        assert ss.select(costs, 10, exact=True, time_limit=0).indices.size == 10


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an alarm")
def test_ctrl_c_ends_a_proof_that_would_take_years():
    costs = np.random.default_rng(0).random((400, 400))
    with pytest.warns(ss.LimitWarning):  # This compiles the kernels.
        ss.select(costs, 20, exact=True, time_limit=0.3)
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            ss.select(costs, 20, exact=True)
    finally:
        signal.signal(signal.SIGALRM, earlier)


def test_a_feasible_relaxation_without_a_feasible_subset_is_proven_infeasible():
    two_triangles = np.where(np.kron(np.eye(2), TRIANGLE == 0), 1.0, np.inf)
    assert ss.solve_budget(two_triangles, 3).status == "optimal"
    with pytest.raises(ss.InfeasibleError, match="no 3 rows serve every target"):
        ss.select(two_triangles, 3, exact=True)


def test_whole_costs_spare_the_annealing(monkeypatch):
    monkeypatch.setattr(annealing, "anneal", None)
    assert ss.select(TRIANGLE, penalty=1).cost == 2


def test_a_subset_that_few_covers_allow_is_found():
    rng, costs = np.random.default_rng(3), np.full((60, 60), 1e5)
    for column in costs.T:
        column[rng.choice(60, 7, replace=False)] = rng.integers(5, size=7)
    assert ss.select(costs, penalty=3000).cost == ss.select(costs, penalty=3000, exact=True).cost


def test_a_proof_that_does_not_fit_in_memory_leaves_the_best_subset(monkeypatch):
    def refuse(*_):
        raise MemoryError("swaps on 9 pairs needs 99 GiB")

    monkeypatch.setattr(reduction, "gather_restricted", refuse)
    with pytest.warns(ss.LimitWarning, match="not proven.*99 GiB"):
        found = ss.select(TRIANGLE, penalty=1.5, exact=True)
    assert (found.status, found.cost) == ("feasible", 3)


def test_exact_and_no_proof_contradict():
    with pytest.raises(ValueError, match="pass only one"):
        ss.select(TRIANGLE, 1, exact=True, prove=False)


def test_the_estimator_takes_exact():
    points = jittered_grid(24)
    assert ss.ExemplarSelector(110).fit(points).gap_ > 1e-5
    assert ss.ExemplarSelector(110, exact=True).fit(points).gap_ <= 1e-9


def test_the_regions_follow_a_tolerance_that_has_fallen():
    stress_exact.check(4809)
