"""Everyday inputs that trip solvers up, each with its right answer."""

import numpy as np
import pandas as pd
import pytest
from audit import audit
from scipy.spatial.distance import cdist

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")
LINE = np.array([[0.0, 1, 4], [1, 0, 1], [4, 1, 0]])
MODELS = [{"budget": 8}, {"penalty": 1.5}, {"penalty": 0.4, "norm": 2}]


def plane(count, seed=0):
    points = np.random.default_rng(seed).random((count, 2))
    return cdist(points, points)


def solved(costs, tol=1e-6, **arguments):
    solve = ss.solve_budget if "budget" in arguments else ss.solve_penalized
    solution = solve(costs, **arguments, tol=tol)
    audit(solution, costs, **arguments)
    assert solution.status == "optimal"
    return solution


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e6), (1, -2), (1e-60, 0)])
def test_scale_and_offset_change_neither_the_answer_nor_the_effort(model, scale, shift):
    costs = plane(150)
    plain = solved(costs, **model)
    if "penalty" in model:
        model = model | {"penalty": scale * model["penalty"]}
    moved = solved(scale * costs + shift, **model)
    assert (moved.objective - 150 * shift) / scale == pytest.approx(plain.objective, rel=2e-6)
    assert moved.n_iter <= 1.5 * plain.n_iter


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("reach", [0.27, 0.6])
def test_a_huge_cost_is_as_good_as_inf(model, reach):
    costs = plane(200)
    forbidden = solved(np.where(costs < reach, costs, np.inf), **model)
    huge = solved(np.where(costs < reach, costs, 1e9), **model)
    assert huge.objective == pytest.approx(forbidden.objective, rel=2e-6)


def test_one_far_outlier_takes_one_row_and_leaves_the_rest_alone():
    points = np.random.default_rng(0).random((200, 2))
    near = solved(cdist(points, points, "sqeuclidean"), budget=7)
    points = np.vstack([points, [1e6, 1e6]])
    both = solved(cdist(points, points, "sqeuclidean"), budget=8)
    assert both.objective == pytest.approx(near.objective, rel=2e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tail", ["student", "unscaled", "lognormal"])
def test_heavy_tails_converge(tail, seed):
    rng = np.random.default_rng(seed)
    points = {
        "student": rng.standard_t(1.5, size=(300, 4)),
        "unscaled": rng.lognormal(size=(300, 6)) * 10.0 ** np.arange(6),
        "lognormal": rng.lognormal(sigma=3, size=(300, 2)),
    }[tail]
    costs = cdist(points, points, "sqeuclidean")
    penalty = solved(costs, budget=12).objective / 12
    for solution in solved(costs, penalty=penalty), solved(costs, penalty=penalty, norm=2):
        assert solution.n_iter < 50_000


@pytest.mark.parametrize("value", [0.0, 7.0, -1.0])
def test_equal_costs_are_optimal_at_once(value):
    solution = solved(np.full((30, 20), value), budget=2)
    assert (solution.objective, solution.gap, solution.n_iter) == (20 * value, 0, 0)


def test_ties_give_the_same_answer_on_every_run():
    costs = np.random.default_rng(0).integers(4, size=(100, 100))
    for budget in 3, 80:
        first, second = solved(costs, budget=budget), solved(costs, budget=budget)
        np.testing.assert_array_equal(first.levels, second.levels)


@pytest.mark.parametrize(
    ("costs", "budget", "objective"),
    [
        ([[3, 4, 5]], 1, 12),
        ([[3], [1], [2]], 1, 1),
        (LINE, 3, 0),
        (LINE, 10, 0),
        (LINE, np.inf, 0),
        (LINE, np.int64(1), 2),
        (LINE, 1.5, 1.5),
    ],
)
def test_the_smallest_shapes_and_largest_budgets(costs, budget, objective):
    assert solved(costs, budget=budget).objective == pytest.approx(objective, abs=1e-5)


def test_three_rows_beat_the_one_that_a_published_threshold_promises():
    costs = [[10, 10, 10], [0, 16, 16], [16, 0, 16], [16, 16, 0]]
    assert solved(costs, penalty=11).objective == pytest.approx(33)


def test_coverage_equal_to_the_budget_ranks_rows_by_their_sums():
    costs = np.random.default_rng(0).random((600, 10))
    chosen = np.flatnonzero(solved(costs, budget=100, coverage=100, tol=1e-9).levels > 0.5)
    np.testing.assert_array_equal(chosen, np.sort(np.argsort(costs.sum(axis=1))[:100]))


@pytest.mark.parametrize(
    ("costs", "arguments", "message"),
    [
        (LINE, {"budget": 0.5}, "0.5 rows, which is below the coverage of 1"),
        (LINE, {"budget": 1, "include": [0, 1]}, "include opens 2 rows, but the budget is 1"),
        (LINE, {"budget": 3, "coverage": 3, "exclude": [0]}, "column 0 has 2 allowed rows"),
        (np.where([0, 1, 0], np.inf, LINE), {"budget": 2}, "column 1 has 0 allowed rows"),
        (np.where(LINE > 1, np.inf, LINE), {"budget": 1, "include": [0]}, "need a budget of"),
    ],
)
def test_infeasible_problems_say_why(costs, arguments, message):
    with pytest.raises(ss.InfeasibleError, match=message):
        ss.solve_budget(costs, **arguments)


def graph_in_five_pieces():
    piece = np.arange(200) // 40
    return np.where(piece[:, None] == piece, plane(200), np.inf)


def test_a_graph_in_five_pieces_needs_five_rows_or_outliers():
    costs = graph_in_five_pieces()
    with pytest.raises(ss.InfeasibleError, match="outlier_cost"):
        ss.solve_budget(costs, 3, max_iter=2000)
    medians = costs.reshape(200, 5, 40).sum(axis=2).min(axis=0)
    assert solved(costs, budget=5).objective == pytest.approx(medians.sum(), rel=2e-6)
    assert solved(costs, budget=3, outlier_cost=2).assignment.sum() == pytest.approx(120, abs=0.01)


def test_a_run_that_ends_with_no_point_and_no_proof_says_so():
    costs = np.where(plane(300) < 0.15, plane(300), np.inf)
    with pytest.raises(RuntimeError, match="max_iter was reached before"):
        ss.solve_budget(costs, 19, max_iter=1)


def test_weight_two_is_a_duplicate_and_weight_zero_is_free_but_served():
    costs = plane(60)
    weights = np.r_[2, 0, np.ones(58)]
    weighted = solved(costs, budget=5, weights=weights)
    repeated = solved(costs[:, [0, 0, *range(2, 60)]], budget=5)
    assert weighted.objective == pytest.approx(repeated.objective, rel=2e-6)
    open_rows = np.flatnonzero(weighted.levels)
    assert weighted.assignment[open_rows[costs[open_rows, 1].argmin()], 1] > 0


def test_a_forbidden_pair_stays_forbidden_at_weight_zero():
    solution = solved([[0, np.inf], [5, 0]], budget=1, weights=[1, 0])
    assert solution.objective == pytest.approx(5)


@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"time_limit": 1e-9}])
def test_a_tiny_limit_gives_a_feasible_answer_a_true_bound_and_a_warning(limit):
    costs = plane(200)
    with pytest.warns(ss.LimitWarning, match=next(iter(limit))):
        solution = ss.solve_budget(costs, 8, **limit)
    audit(solution, costs, budget=8)
    assert solution.status == next(iter(limit))
    assert solution.lower_bound <= solved(costs, budget=8).objective <= solution.objective


def test_a_job_too_large_for_memory_is_refused_with_its_size():
    costs = np.broadcast_to(np.float32(1), (10**6, 10**6))
    with pytest.raises(MemoryError, match=r"needs 3,725\.3 GiB"):
        ss.solve_budget(costs, 10)


def read_only(costs):
    costs.flags.writeable = False
    return costs


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        read_only,
        pd.DataFrame,
        lambda costs: pd.DataFrame(costs).astype("Int64"),
        lambda costs: np.repeat(costs, 2, axis=1)[:, ::2],
        *[
            lambda costs, dtype=dtype: costs.astype(dtype)
            for dtype in ("i8", "u1", "f2", "f4", ">f8")
        ],
    ],
)
def test_every_form_of_a_matrix_gives_the_same_answer(convert):
    costs = np.round(100 * plane(50))[:, :37]
    np.testing.assert_array_equal(
        ss.solve_budget(convert(costs.copy()), 4).levels, ss.solve_budget(costs, 4).levels
    )


def test_a_memory_map_is_solved_in_place(tmp_path):
    np.save(tmp_path / "costs.npy", plane(50))
    mapped = np.load(tmp_path / "costs.npy", mmap_mode="r")
    assert solved(mapped, budget=4).objective == solved(plane(50), budget=4).objective
