"""Batches of tiny problems give what one call for each gives."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from audit import audit
from hypothesis import given
from hypothesis import strategies as st

import sparse_select as ss
from sparse_select._api import arguments, packing
from sparse_select._batches.results import from_main_loop
from sparse_select_kernels.cpu.batch.relaxation import solve_range
from sparse_select_kernels.cpu.batch.tiny import scratch_size
from sparse_select_kernels.records import FIGURES, ITERATIONS, OBJECTIVE, Answers

MODELS = [{"budget": 3}, {"penalty": 2.0}, {"penalty": 1.0, "norm": 2}]
COSTS = np.random.default_rng(0).random((6, 8, 30))


def solve(costs, **model):
    return (ss.solve_budget if "budget" in model else ss.solve_penalized)(costs, **model)


@st.composite
def ragged(draw, most_rows=14):
    """Problems of different shapes, with ties, offsets, zero weights and outliers."""
    rng, problems = np.random.default_rng(draw(st.integers(0, 10**6))), []
    scale, has_outliers = 10.0 ** draw(st.integers(-6, 6)), draw(st.booleans())
    for _ in range(3):
        shape = rng.integers(3, most_rows), rng.integers(3, 20)
        costs = rng.random(shape) if rng.random() < 0.6 else rng.integers(4, size=shape)
        costs = scale * (costs + rng.choice([0, -3, 100]))
        terms = {"weights": rng.integers(4, size=shape[1]) / 2}
        terms["outlier_cost"] = np.quantile(costs, rng.random()) if has_outliers else np.inf
        terms["penalty"] = scale * rng.random(shape[0]) * rng.choice([0, 1, 5])
        problems.append((costs, terms))
    return problems


def together(problems, *names):
    terms = {name: ss.each(own[name] for _, own in problems) for name in names}
    return [costs for costs, _ in problems], terms


@given(
    ragged(),
    st.sampled_from([{"budget": 1.5}, {"budget": 3}, {"norm": np.inf}, {"norm": 2}]),
)
def test_relaxations_are_feasible_and_proven(problems, model):
    names = ["penalty", "outlier_cost"] + (["weights"] if model.get("norm") != 2 else [])
    matrices, terms = together(problems, *names)
    for found, (costs, own) in zip(solve(matrices, **model, **terms), problems, strict=True):
        audit(found, costs, **model, **{name: own[name] for name in names})
        assert (found.status, found.gap <= 1e-4) == ("optimal", True)


@given(ragged(most_rows=20), st.sampled_from([None, 1, 3]), st.booleans())
def test_selections_cost_what_exact_ones_do(problems, k, exact):
    names = ["weights", "outlier_cost"] + ([] if k else ["penalty"])
    matrices, terms = together(problems, *names)
    for found, (costs, own) in zip(
        ss.select(matrices, k, **terms, exact=exact), problems, strict=True
    ):
        best = ss.select(costs, k, **{name: own[name] for name in names}, exact=True)
        rounding = 1e-9 * np.abs(costs).sum()
        slack = rounding + (0 if exact else 1.01e-3 * (best.cost - best.relaxation.floor))
        paid = costs[found.indices].min(axis=0, initial=own["outlier_cost"]) @ own["weights"]
        paid += 0 if k else own["penalty"][found.indices].sum()
        assert found.cost == pytest.approx(paid, abs=rounding)
        assert found.lower_bound - rounding <= best.cost <= found.cost + rounding
        assert found.cost <= best.cost + slack
        assert found.indices.size == (k or found.indices.size)
        assert found.loads.sum() == pytest.approx(own["weights"][found.labels >= 0].sum())


@st.composite
def restricted(draw):
    """Ragged problems with forbidden pairs, a radius, and rows that are included or excluded."""
    rng, problems = np.random.default_rng(draw(st.integers(0, 10**6))), draw(ragged())
    for costs, terms in problems:
        roles = rng.choice(3, len(costs), p=[0.7, 0.1, 0.2])
        terms["include"], terms["exclude"] = np.flatnonzero(roles == 1), np.flatnonzero(roles == 2)
        terms["max_cost"] = np.quantile(costs, rng.choice([0.8, 1]), method="lower")
        costs[rng.random(costs.shape) < rng.choice([0, 0.2])] = np.inf
    return problems


def same_or_same_error(call, problems, names):
    """Pairs of a result from the batch and one from a lone call, or none if both refuse."""
    matrices, terms = together(problems, *names)
    try:
        alone = [call(costs, **{name: own[name] for name in names}) for costs, own in problems]
    except ValueError as error:
        with pytest.raises(type(error), match="of the batch"):
            call(matrices, **terms)
        return []
    return zip(call(matrices, **terms), alone, problems, strict=True)


RESTRICTIONS = ["outlier_cost", "exclude", "max_cost"]


@given(
    restricted(),
    st.sampled_from(
        [{"budget": 3.5}, {"budget": 4, "coverage": 2}, {"coverage": 1.5}, {"norm": 2}]
    ),
)
def test_restricted_relaxations_are_feasible_and_proven(problems, model):
    names = [*RESTRICTIONS, "penalty"] + ([] if "norm" in model else ["weights", "include"])
    for found, _, (costs, own) in same_or_same_error(partial(solve, **model), problems, names):
        allowed = np.where(costs <= own["max_cost"], costs, np.inf)
        audit(found, allowed, **model, **{name: own[name] for name in names})
        assert (found.status, found.gap <= 1e-4) == ("optimal", True)


@given(restricted(), st.sampled_from([None, 2, 3]))
def test_restricted_selections_cost_what_lone_ones_do(problems, k):
    names = [*RESTRICTIONS, "weights", "include"] + ([] if k else ["penalty"])
    for found, best, (costs, own) in same_or_same_error(
        partial(ss.select, k=k, exact=True), problems, names
    ):
        rounding = 1e-9 * np.abs(costs[costs < np.inf]).sum()
        assert found.cost == pytest.approx(best.cost, abs=rounding)
        assert found.indices.size == (k or found.indices.size)
        assert set(own["include"]) <= set(found.indices)
        assert not set(own["exclude"]) & set(found.indices)
        served = np.flatnonzero(found.labels >= 0)
        paid = costs[found.indices[found.labels[served]], served]
        assert np.array_equal(paid, found.target_costs[served])
        assert paid.max(initial=-np.inf) <= own["max_cost"]


@given(restricted())
def test_restricted_pair_penalties_give_feasible_points(problems):
    names = ["outlier_cost", "exclude", "penalty", "pair_penalty"]
    for _, own in problems:
        own["pair_penalty"] = np.add.outer(own["penalty"], own["penalty"])
    for found, alone, (costs, own) in same_or_same_error(ss.solve_pairwise, problems, names):
        audit(found, costs, **{name: own[name] for name in names})
        assert found.lower_bound <= alone.objective + 1e-9 * np.abs(costs[costs < np.inf]).sum()


@pytest.mark.parametrize(
    "terms", [{"include": [2]}, {"exclude": ss.each(np.eye(6, 8, dtype=bool))}, {"max_cost": 0.99}]
)
def test_no_python_solves_a_restricted_problem(terms):
    costs = np.where(np.eye(8, 30) > 0, np.inf, COSTS)
    assert from_main_loop(ss.solve_budget(costs, 4, coverage=2, **terms)) == []
    assert from_main_loop(ss.select(costs, 3, **terms)) == []


@pytest.mark.parametrize("model", MODELS)
def test_no_python_runs_for_an_ordinary_problem(model):
    assert from_main_loop(solve(COSTS, **model)) == []
    assert from_main_loop(ss.select(COSTS, 3)) == []
    assert from_main_loop(ss.solve_pairwise(COSTS, 1.0, 0.5)) == []


def test_arrays_and_items_agree_where_the_main_loop_solves_some():
    costs = list(COSTS)
    costs[2] = np.tile(costs[2], 20)
    solutions, selections = ss.solve_budget(costs, 3), ss.select(costs, 3)
    assert from_main_loop(solutions) == [solutions[2]]
    for results, arrays in (
        (solutions, {"objectives": "objective", "levels": "levels", "gaps": "gap"}),
        (selections, {"costs": "cost", "indices": "indices", "lower_bounds": "lower_bound"}),
    ):
        for array, name in arrays.items():
            for own in results, pickle.loads(pickle.dumps(results)):
                assert np.array_equal(getattr(own, array), [getattr(one, name) for one in results])
        assert results[-1] is results[5]
        assert results[:2] + results[2:] == results == list(results)
        with pytest.raises(IndexError):
            results[6]


def test_levels_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="read it from each item"):
        _ = ss.solve_budget([COSTS[0], COSTS[1, :5]], 2).levels


def test_a_selection_keeps_its_labels_and_outlives_its_costs():
    costs, rows = COSTS.copy(), list("abcdefgh")
    selections, expected = ss.select(costs, 2), ss.select(COSTS[0], 2)
    costs[:] = 0
    assert np.array_equal(selections[0].target_costs, expected.target_costs)
    named = ss.select([pd.DataFrame(COSTS[0], rows)], 2)[0]
    assert named.names == tuple(rows[i] for i in expected.indices)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"penalty": ss.each([1, 1, 1, -1, 1, 1])}, "problem 3 of the batch: penalty"),
        ({"weights": ss.each([1, np.nan, 1, 1, 1, 1])}, "problem 1 of the batch: weights"),
        ({"tol": ss.each([0.1] * 5)}, "tol has 5 values for 6 problems"),
        ({"weights": np.ones(8)}, "weights must be a scalar or"),
        ({"max_iter": 0}, "max_iter must be at least 1"),
        ({"norm": 1}, "norm must be 2 or"),
    ],
)
def test_a_bad_argument_is_named(terms, message):
    with pytest.raises(ValueError, match=message):
        ss.solve_penalized(COSTS, **{"penalty": 1.0} | terms)


@pytest.mark.parametrize("tol", [1, np.inf])
def test_any_tol_gives_a_feasible_point(tol):
    audit(ss.solve_budget(COSTS, 2, tol=tol)[0], COSTS[0], budget=2)


@pytest.mark.parametrize("model", MODELS)
def test_a_gpus_proposal_is_accepted_only_if_it_is_proven(model):
    best = solve(COSTS[0], **model, tol=1e-6)
    packed = packing.pack(arguments.Batch(COSTS[:1]), np.inf, **model, tol=1e-4, max_iter=1).packed

    def objective(levels, prices):
        answers = Answers(np.empty(240), levels.copy(), prices, np.full((1, FIGURES), np.nan))
        answers.figures[0, ITERATIONS] = 1
        solve_range(0, 1, packed, answers, np.empty(scratch_size(packed)))
        return answers.figures[0, OBJECTIVE]

    prices = best.prices - COSTS[0].min(axis=0)
    levels = np.linalg.norm(best.assignment.toarray(), model.get("norm", np.inf), axis=1)
    assert objective(levels, prices.copy()) == pytest.approx(best.objective, rel=1e-5)
    for wrong in (levels, prices / 2), (levels, prices * np.nan), (np.eye(8)[0], prices):
        assert np.isnan(objective(*wrong))


def test_a_batch_refuses_what_one_problem_refuses():
    with pytest.raises(TypeError, match="masked"):
        ss.solve_budget(COSTS, 2, weights=ss.each([np.ma.masked_equal(np.arange(30), 1)] * 6))
    with pytest.raises(ValueError, match="random_state"):
        ss.select(COSTS, 2, random_state="x")
