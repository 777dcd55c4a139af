"""600 problems of 8 x 100 at the default tolerance, beside a loop over cvxpy."""

from functools import cache, partial

import numpy as np
import pytest
import torch

import sparse_select as ss
from sparse_select import reference
from sparse_select._batches import compiled
from sparse_select._cli.comparison.evaluator import Evaluator, row_sizes

from .test_interfaces import seconds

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


@pytest.mark.parametrize("kind", ["learners", "uniform"])
def test_select_and_pythons_share(tabulate, monkeypatch, kind):
    costs, line = batch(kind), {"costs": kind}
    for name, model in {"k=3": {"k": 3}, "penalty": {"penalty": 2.0}}.items():
        relax = ss.solve_budget if "k" in model else ss.solve_penalized
        relaxation = seconds(partial(relax, costs, *model.values(), tol=1e-3))
        line[f"select over relaxation, {name}"] = (
            seconds(partial(ss.select, costs, **model)) / relaxation
        )

    def solve_nothing(first, last, packed, answers, scratch):
        answers.figures[first:last] = 0

    monkeypatch.setattr(compiled, "solve_range", solve_nothing)
    python = seconds(lambda: ss.solve_penalized(costs, 2.0).objectives) / COUNT
    tabulate("batch overheads", line | {"Python, microseconds a problem": 1e6 * python})


def cvxpy_layer(solver):
    """It returns the solution, from which the same value follows."""
    layers, cp = pytest.importorskip("cvxpylayers.torch"), pytest.importorskip("cvxpy")
    given, z, y = cp.Parameter((ROWS, WIDTH)), cp.Variable((ROWS, WIDTH)), cp.Variable(ROWS)
    objective = cp.Minimize(cp.sum(cp.multiply(given, z)) + 2 * cp.sum(y))
    problem = cp.Problem(objective, [z >= 0, cp.sum(z, axis=0) == 1, z <= y[:, None]])
    options = {"eps": TOL, "n_jobs_forward": 1, "n_jobs_backward": 1}
    if solver == "MOREAU":
        options = {"ipm_settings": {"tol_gap_rel": TOL, "tol_feas": TOL}}
    layer = layers.CvxpyLayer(problem, [given], [z, y], solver=solver, solver_args=options)

    def value(costs):
        shares, levels = layer(costs)
        return (costs * shares).sum((1, 2)) + 2 * levels.sum(1)

    return value


@pytest.mark.parametrize("method", ["sparse-select", "MOREAU", "DIFFCP"])
@pytest.mark.parametrize("kind", ["learners", "uniform"])
def test_relaxed_cost(race, kind, method):
    torch.set_num_threads(1)
    costs, is_ours = torch.tensor(batch(kind), requires_grad=True), method == "sparse-select"
    value = partial(ss.relaxed_cost, penalty=2.0, tol=TOL) if is_ours else cvxpy_layer(method)
    best = ss.solve_penalized(batch(kind), 2.0, tol=1e-9).objectives

    def run():
        values = value(costs)
        torch.autograd.grad(values.sum(), costs)
        return values.detach().numpy()

    race(
        "relaxed_cost",
        kind,
        method,
        run,
        lambda found: np.abs(found / best - 1).max(),
        7 if is_ours else 1,
    )
