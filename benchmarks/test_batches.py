"""600 problems of 8 x 100 at the default tolerance, beside a loop over cvxpy."""

from functools import cache

import numpy as np
import pytest

import sparse_select as ss
from sparse_select import reference
from sparse_select._cli.comparison.evaluator import Evaluator, row_sizes

COUNT, ROWS, WIDTH, TOL = 600, 8, 100, 1e-4
PENALTIES = {np.inf: 2.0, 2: 1.0}


@cache
def batch(kind):
    """Uniform costs, or those of learners of varying skill on shots of varying difficulty."""
    rng = np.random.default_rng(2027)
    if kind == "uniform":
        return rng.random((COUNT, ROWS, WIDTH))
    skill, difficulty = rng.random((COUNT, ROWS, 1)), rng.random((COUNT, 1, WIDTH))
    return np.clip(0.5 * skill + 0.3 * difficulty + rng.normal(0, 0.2, (COUNT, ROWS, WIDTH)), 0, 1)


@cache
def evaluators(kind, norm):
    return [Evaluator(costs, 60, penalty=PENALTIES[norm], norm=norm) for costs in batch(kind)]


@pytest.mark.parametrize("kind", ["learners", "uniform"])
@pytest.mark.parametrize(
    ("norm", "solver"),
    [(norm, solver) for norm in PENALTIES for solver in (None, "CLARABEL", "SCS", "HIGHS")][:-1],
)
def test_batch(race, kind, norm, solver):
    costs, model = batch(kind), {"penalty": PENALTIES[norm], "norm": norm, "tol": TOL}

    def worst_gap(results):
        sizes = (row_sizes(result.assignment, norm == 2) for result in results)
        return max(map(lambda e, s: e.score(s)[1], evaluators(kind, norm), sizes))

    entry = "batches", f"{kind}, norm {norm}"
    if solver:
        reference.solve_penalized(costs[0], **model, solver=solver)
        race(
            *entry,
            solver,
            lambda: reference.solve_penalized(costs, **model, solver=solver),
            worst_gap,
        )
    else:
        gap = race(
            *entry, "sparse-select", lambda: ss.solve_penalized(costs, **model), worst_gap, 7
        )
        assert gap <= 1.01 * TOL


@pytest.mark.parametrize("solver", ["solve_penalized", "solve_pairwise"])
@pytest.mark.parametrize("kind", ["learners", "uniform"])
def test_pairwise(race, kind, solver):
    pairs = np.random.default_rng(1).random((COUNT, ROWS, ROWS))
    extra = [ss.each((pairs + pairs.mT) / 2)] if solver == "solve_pairwise" else []

    def run():
        return getattr(ss, solver)(batch(kind), PENALTIES[np.inf], *extra)

    def worst_gap(solutions):
        assert {solution.status for solution in solutions} <= {"optimal", "stationary"}
        return max(solution.gap for solution in solutions)

    race("pairwise", kind, solver, run, worst_gap, rounds=7)
