"""Check seeded problems against HiGHS: `python tests/solvers/stress.py FIRST_SEED COUNT`."""

import sys
import traceback
import warnings

import numpy as np
from audit import audit, audit_selection
from random_problems import KINDS, as_sparse, random_problem

import sparse_select as ss
from sparse_select import reference

FORMS = "dense", "dense", "float32", "sparse", "batch", "select"
SIZES, SIZE_CHANCES = (3, 14, 50, 160), (0.1, 0.4, 0.4, 0.1)


def solved(form, costs, arguments):
    solve = ss.solve_budget if "budget" in arguments else ss.solve_penalized
    if form == "batch":
        return solve([costs], **arguments)[0]
    if form != "select":
        return solve(as_sparse(costs) if form == "sparse" else costs, **arguments)
    terms = {"k" if name == "budget" else name: value for name, value in arguments.items()}
    selection = ss.select(costs, **terms)
    audit_selection(selection, costs, **terms)
    return selection.relaxation


def check(seed):
    """HiGHS gets the problem in plain units, and we get it scaled and shifted."""
    rng = np.random.default_rng([seed, 1])
    kind, model, form = (rng.choice(among) for among in (KINDS, ["budget", "max"], FORMS))
    costs, arguments = random_problem(seed, kind, model, rng.choice(SIZES, p=SIZE_CHANCES))
    costs = costs.astype(np.float32) if form == "float32" else costs
    if form == "select":
        coverage = arguments["coverage"] = int(arguments.get("coverage", 1))
        if model == "budget":
            most = min(len(costs) - len(arguments.get("exclude", [])), costs.shape[1] * coverage)
            arguments["budget"] = min(int(arguments["budget"]), most)
    scale = 2.0 ** int(rng.choice([0, rng.integers(-40, 41)]))
    shift = 0.0 if form == "float32" else rng.choice([0, 0, -3, 1e4])
    moved, given = scale * (costs + float(shift)), dict(arguments)
    if "penalty" in given:
        given["penalty"] = scale * given["penalty"]
    if "outlier_cost" in given:
        given["outlier_cost"] = scale * (given["outlier_cost"] + shift)
    try:
        best = reference.solve_budget if model == "budget" else reference.solve_penalized
        expected = best(costs, **arguments, solver="HIGHS").objective
    except ss.InfeasibleError:
        expected = None
    try:
        solution = solved(form, moved, given)
    except ss.InfeasibleError:
        assert expected is None
        return
    except RuntimeError as error:  # A feasible relaxation need not have a feasible subset.
        if "found no subset" in str(error) and np.isinf(costs).any():
            return
        raise
    audit(solution, moved, **given)
    assert solution.status == "optimal"
    total_weight = np.sum(arguments.get("weights", np.ones(costs.shape[1])))
    expected += shift * total_weight * arguments.get("coverage", 1)
    slack = 1e-7 * (1 + abs(expected - solution.floor / scale)) + 1e-12 * abs(expected)
    assert solution.lower_bound / scale - slack <= expected <= solution.objective / scale + slack


def run_seeds(check):
    warnings.simplefilter("error", ss.LimitWarning)
    warnings.simplefilter("error", RuntimeWarning)
    first, count = map(int, sys.argv[1:])
    failures = []
    for seed in range(first, first + count):
        try:
            check(seed)
        except Exception:
            failures.append(seed)
            print(f"seed {seed}: {traceback.format_exc(-2)}", flush=True)
    print(f"{len(failures)} of {count} failed: {failures}")
    sys.exit(bool(failures))


if __name__ == "__main__":
    run_seeds(check)
