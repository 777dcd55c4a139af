"""Arguments, batches, paths and results."""

import dataclasses
import pickle

import numpy as np
import pytest
from audit import audit

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")
COSTS = np.random.default_rng(0).random((20, 30))


def spoiled(value):
    costs = COSTS.copy()
    costs[3, 17] = value
    return costs


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"costs": spoiled(np.nan)}, ValueError, "nan at row 3, column 17"),
        ({"costs": spoiled(np.nan), "exclude": [3]}, ValueError, "nan at row 3, column 17"),
        ({"costs": spoiled(-np.inf)}, ValueError, "-inf at row 3, column 17"),
        ({"costs": spoiled(1e308)}, ValueError, r"1e\+308 at row 3, column 17"),
        ({"costs": [COSTS, spoiled(np.nan)]}, ValueError, "problem 1 of the batch: .* row 3"),
        ({"costs": np.ones(3)}, ValueError, r"shape \(3,\)"),
        ({"costs": np.ones((0, 3))}, ValueError, r"shape \(0, 3\)"),
        ({"costs": [["a"]]}, TypeError, "real numbers"),
        ({"budget": np.nan}, ValueError, "budget is nan"),
        ({"budget": None}, TypeError, "budget"),
        ({"budget": [1, 2]}, ValueError, "budget must be a scalar"),
        ({"budget": ss.each([1])}, TypeError, "not a batch"),
        ({"costs": [COSTS] * 2, "budget": ss.each([1])}, ValueError, "1 values for 2 problems"),
        ({"weights": -np.arange(30)}, ValueError, r"weights\[1\] is -1"),
        ({"weights": np.ones(20)}, ValueError, r"weights .* \(30,\)"),
        ({"outlier_cost": np.nan}, ValueError, "outlier_cost is nan"),
        ({"coverage": 0}, ValueError, "coverage must be at least 1"),
        ({"include": [0, 20]}, ValueError, r"include\[1\] is 20"),
        ({"include": [0.5]}, TypeError, "include must be row indices"),
        ({"include": [2], "exclude": [2]}, ValueError, "row 2 is in both"),
        ({"tol": -1}, ValueError, "tol"),
        ({"max_iter": 0}, ValueError, "max_iter"),
        ({"time_limit": -1}, ValueError, "time_limit"),
        ({"warm_start": 3}, TypeError, "warm_start must be a Solution"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        ss.solve_budget(**({"costs": COSTS, "budget": 3} | arguments))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"penalty": -1.0}, "penalty is -1"),
        ({"penalty": np.r_[np.ones(19), np.inf]}, r"penalty\[19\] is inf"),
        ({"norm": 1}, "norm must be 2 or np.inf"),
        ({"norm": 2, "weights": 1}, "weights is not defined for norm=2"),
        ({"norm": 2, "coverage": 2}, "coverage is not defined for norm=2"),
        ({"norm": 2, "include": [0]}, "include is not defined for norm=2"),
    ],
)
def test_bad_penalised_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ss.solve_penalized(COSTS, **({"penalty": 1.0} | arguments))


@pytest.mark.parametrize("rows", [[2, 5], {2, 5}, [5, 2, 5], np.isin(np.arange(20), [2, 5])])
def test_rows_can_be_given_in_any_usual_form(rows):
    assert np.flatnonzero(ss.solve_budget(COSTS, 2, include=rows).levels).tolist() == [2, 5]


def test_a_batch_of_any_shapes_matches_its_problems_alone():
    batch, budgets = [COSTS, COSTS.T, COSTS[:3, :5], np.tile(COSTS, (4, 4))], [2, 3.5, 1, 4]
    solutions = ss.solve_budget(batch, ss.each(budgets), tol=1e-7)
    for solution, costs, budget in zip(solutions, batch, budgets, strict=True):
        audit(solution, costs, budget=budget)
        alone = ss.solve_budget(costs, budget, tol=1e-7)
        assert solution.objective == pytest.approx(alone.objective, rel=1e-6)


def test_a_stack_is_a_batch_and_so_is_an_empty_list():
    assert len(ss.solve_penalized(np.stack([COSTS] * 300), 1.0)) == 300
    assert ss.solve_penalized([], 1.0) == []


def test_a_batch_warns_once():
    with pytest.warns(ss.LimitWarning, match="2 of 2 problems") as caught:
        ss.solve_budget([COSTS, COSTS.T], 3, max_iter=1)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("name", "values", "terms"),
    [
        ("budget", [2, 3, 4.5, 20, 3], {"coverage": 2}),
        ("penalty", [3, 1, 0.3, 0], {"exclude": [0]}),
        ("penalty", [3, 1, 0.3, 0], {"norm": 2}),
    ],
)
def test_a_path_solves_each_value_in_order(name, values, terms):
    plural = {"budget": "budgets", "penalty": "penalties"}[name]
    path = ss.solve_path(COSTS, **{plural: values}, **terms)
    for solution, value in zip(path, values, strict=True):
        audit(solution, COSTS, **{name: value}, **terms)
        assert solution.gap <= 1e-4


def test_a_batch_has_a_path_for_each_problem():
    paths = ss.solve_path([COSTS, COSTS.T], budgets=[1, 2, 3])
    assert [[solution.levels.size for solution in path] for path in paths] == [[20] * 3, [30] * 3]


@pytest.mark.parametrize(
    "arguments",
    [{}, {"budgets": [1], "penalties": [1]}, {"budgets": 3}, {"budgets": [1], "norm": 2}],
)
def test_a_path_needs_one_sequence(arguments):
    with pytest.raises(TypeError, match="solve_path"):
        ss.solve_path(COSTS, **arguments)


def test_a_warm_start_on_the_same_problem_needs_no_iterations():
    first = ss.solve_budget(COSTS, 3, tol=1e-6)
    assert first.n_iter > 0
    assert ss.solve_budget(COSTS, 3, tol=1e-6, warm_start=first).n_iter == 0
    with pytest.raises(ValueError, match=r"shape \(20, 30\)"):
        ss.solve_budget(COSTS.T, 3, warm_start=first)


def test_a_solution_is_immutable_and_survives_pickling():
    original = ss.solve_budget(COSTS, 3)
    solution = pickle.loads(pickle.dumps(original))
    assert repr(solution) == repr(original)
    assert repr(solution).startswith("Solution(20 candidates x 30 targets, optimal")
    audit(solution, COSTS, budget=3)
    with pytest.raises(dataclasses.FrozenInstanceError):
        solution.objective = 0
    for array in solution.levels, solution.prices, solution.assignment.data:
        assert not array.flags.writeable


def test_the_history_closes_in_on_the_result():
    solution = ss.solve_budget(COSTS, 3, tol=1e-8)
    iterations, seconds, objectives, bounds = np.array(solution.history).T
    for rising in iterations, seconds, -objectives, bounds:
        assert (np.diff(rising) >= 0).all()
    assert (objectives[-1], bounds[-1]) == (solution.objective, solution.lower_bound)


def test_progress_goes_to_standard_error_only_when_asked(capsys):
    ss.solve_budget(COSTS, 3)
    assert capsys.readouterr() == ("", "")
    ss.solve_budget(COSTS, 3, verbose=True)
    ss.solve_budget([COSTS] * 3, 3, verbose=True)
    out, err = capsys.readouterr()
    assert not out
    assert "gap" in err
    assert "3/3" in err
