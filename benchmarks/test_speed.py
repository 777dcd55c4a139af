"""Time to a gap of 1e-6, beside Benders, cvxpy and the paper's algorithm, and on two threads."""

from functools import lru_cache

import numpy as np
import pytest

import sparse_select as ss
from sparse_select._cli.comparison.evaluator import Evaluator, row_sizes
from sparse_select._cli.comparison.peers import PAPER, peers_for, run_peer

from .benders import benders
from .instances import named

TOL, OURS, ROUNDS = 1e-6, "sparse-select", 3
AGAINST_BENDERS = [
    *("square-500-20", "digits-500-20", "random-500-25", "cancer-569-25", "pmed22", "pmed33"),
    *("pmed38", "wide-600-40", "outlier-800-15", "student-1200-30", "rl1304-20", "fl1400-200"),
    *("u1432-50", "weighted-1500-30", "digits-1797-30", "cosine-2000-60", "square-2000-40"),
    *("blobs-2500-50", "tall-3000-60", "square-3000-20", "pcb3038-100", "pcb3038-300"),
]
AGAINST_CVXPY = ["square-500-20", "digits-500-20", "random-500-25", "student-500-15", "pmed22"]
PENALISED = [("square-500-20", 1.0, np.inf), ("digits-500-20", 150.0, np.inf)]
PENALISED += [("square-500-20", 0.3, 2), ("digits-500-20", 40.0, 2)]
LARGE = ["square-3000-20", "pcb3038-100", "pcb3038-300", "student-3000-60", "blobs-4000-100"]
LARGE += ["weighted-5000-50", "rl5934-300", "square-8000-80"]


@lru_cache(maxsize=1)
def prepared(name, data, penalty=None, norm=None):
    instance = named(name, data)
    model = {"budget": instance.budget} if penalty is None else {"penalty": penalty, "norm": norm}
    if instance.weights is not None:
        model["weights"] = instance.weights
    return instance.costs, model, Evaluator(instance.costs, 120, **model)


def enter(race, table, case, method, problem, peer_seconds=None):
    costs, model, evaluator = problem

    def gap_of(assignment):
        return evaluator.score(row_sizes(assignment, model.get("norm") == 2))[1]

    if method == "Benders":
        arguments = model["budget"], model.get("weights"), TOL, peer_seconds
        benders(costs[:40, :40], 3, None, TOL, peer_seconds)  # Compiles its separation.
        race(
            table, case, method, lambda: benders(costs, *arguments), lambda y: evaluator.score(y)[1]
        )
    elif method in peers_for(model):
        run_peer(method, np.ones((2, 2)), model, TOL, peer_seconds)
        race(
            table,
            case,
            method,
            lambda: run_peer(method, costs, model, TOL, peer_seconds)[1],
            gap_of,
        )
    else:
        solve = ss.solve_budget if "budget" in model else ss.solve_penalized
        gap = race(
            table, case, method, lambda: solve(costs, **model, tol=TOL).assignment, gap_of, ROUNDS
        )
        assert gap <= 1.01 * TOL


@pytest.mark.parametrize("method", [OURS, "Benders"])
@pytest.mark.parametrize("name", AGAINST_BENDERS)
def test_benders(race, data, peer_seconds, name, method):
    enter(race, "Benders", name, method, prepared(name, data), peer_seconds)


@pytest.mark.parametrize("method", [OURS, *peers_for({})])
@pytest.mark.parametrize("name", AGAINST_CVXPY)
def test_cvxpy(race, data, peer_seconds, name, method):
    enter(race, "cvxpy", name, method, prepared(name, data), peer_seconds)


@pytest.mark.parametrize(
    ("name", "penalty", "norm", "method"),
    [
        (*case, method)
        for case in PENALISED
        for method in [OURS, *peers_for({"norm": case[2]})]
        if method != PAPER
    ],
)
def test_penalised(race, peer_seconds, name, penalty, norm, method):
    case = f"{name.rsplit('-', 1)[0]}, penalty {penalty:g}, norm {norm}"
    enter(race, "penalised", case, method, prepared(name, None, penalty, norm), peer_seconds)


@pytest.mark.parametrize("threads", [2, 1])
@pytest.mark.parametrize("name", LARGE)
def test_threads(race, data, name, threads):
    problem = prepared(name, data)
    ss.set_num_threads(threads)
    enter(race, "threads", name, f"threads: {threads}", problem)
