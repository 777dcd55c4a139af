"""Check seeded exact answers against HiGHS: `python tests/solvers/stress_exact.py FIRST COUNT`."""

import contextlib
from unittest import mock

import numpy as np
import pytest
from audit import audit_selection, subset_cost
from random_problems import KINDS, as_sparse, random_problem
from scipy.spatial.distance import cdist
from stress import run_seeds
from textbook import best_rows

import sparse_select as ss
from sparse_select._selection import tuning

# Small problems would never get as far as regions, a full memory or a second turn.
SHORTCUTS = [
    {},
    {"NODES_BEFORE_REGIONS": -1, "LEAST_SIZE_FOR_REGIONS": 0, "LARGEST_REGION_SHARE": 1},
    {"TREE_BYTES": 1e4, "FIRST_EXTRA_COVERAGE": 0, "ROOT_ITERATIONS": 0, "NODE_ITERATIONS": 30},
]
SHORTCUTS += [
    SHORTCUTS[1] | {"REGION_WORK_RATIO": 1e9, "SHARING_WORK_RATIO": 1e9} | extra
    for extra in ({}, {"MOST_PRICES": 0})
]


def odd_cycles(rng):
    """Sites on rings with the targets between them, which the relaxation half opens."""
    sites, targets = [], []
    for ring in range(rng.integers(2, 7)):
        count = rng.choice([3, 5, 7])
        angles = np.arange(2 * count) * np.pi / count
        points = np.column_stack([np.cos(angles), np.sin(angles)]) * count / 3
        points += np.array(divmod(ring, 2)) * rng.uniform(3, 5) + 0.1 * rng.normal(
            size=points.shape
        )
        sites += [points[::2]]
        targets += [points[1::2]]
    costs = cdist(np.vstack(sites), np.vstack(targets))
    arguments = {"budget": int(len(costs) * rng.uniform(0.3, 0.6))}
    if rng.random() < 0.3:
        arguments = {"penalty": rng.uniform(0.3, 2)}
    if rng.random() < 0.2:
        arguments["include"] = [int(rng.integers(len(costs)))]
    if rng.random() < 0.2:
        arguments["outlier_cost"] = rng.uniform(1.5, 3)
    return costs, arguments | {"coverage": 1 + (rng.random() < 0.15)}


def problem(seed):
    rng = np.random.default_rng([seed, 2])
    kind = rng.choice([*KINDS, "uniform", "forbidden", *["cycles"] * 5])
    if kind == "cycles":
        costs, terms = odd_cycles(rng)
    else:
        costs, terms = random_problem(
            seed, kind, rng.choice(["budget", "max"]), rng.choice([14, 40])
        )
    coverage = terms["coverage"] = int(terms.get("coverage", 1))
    if "budget" in terms:
        most = min(len(costs) - len(terms.get("exclude", [])), costs.shape[1] * coverage)
        terms["k"] = min(int(terms.pop("budget")), most)
    if rng.random() < 0.4:  # Whole numbers, with many ties or few.
        unit = rng.choice([4, 100])
        costs = np.round(unit * costs)
        terms |= {name: np.round(unit * terms[name]) for name in terms.keys() & IN_COST_UNITS}
        terms |= {name: np.round(terms[name]) for name in terms.keys() & {"weights"}}
    return costs, terms


IN_COST_UNITS = {"penalty", "outlier_cost"}


def check(seed):
    """HiGHS gets the problem in plain units, and we get it scaled."""
    rng, (costs, terms) = np.random.default_rng([seed, 3]), problem(seed)
    scale = 10.0 ** rng.choice([0, rng.integers(-9, 10)])
    scaled = terms | {name: scale * terms[name] for name in terms.keys() & IN_COST_UNITS}
    given = (
        as_sparse(scale * costs)
        if rng.random() < 0.2 and len(costs) != costs.shape[1]
        else scale * costs
    )
    expected, shortcuts = best_rows(costs, **terms), SHORTCUTS[seed % len(SHORTCUTS)]
    with mock.patch.multiple(tuning, **shortcuts) if shortcuts else contextlib.nullcontext():
        if expected is None:
            with pytest.raises(ss.InfeasibleError):
                ss.select(given, **scaled, exact=True)
            return
        found = ss.select(given, **scaled, exact=True)
    audit_selection(found, scale * costs, **scaled, exact=True)
    assert found.status == "optimal"
    for_cost = {name: scaled[name] for name in scaled.keys() - {"k", "include", "exclude"}}
    optimum = subset_cost(scale * costs, expected, **for_cost)
    rounding = 1e-13 * (abs(optimum) + abs(found.relaxation.floor))
    assert found.lower_bound <= optimum + rounding
    assert found.cost <= optimum + 1e-9 * (optimum - found.relaxation.floor) + rounding


if __name__ == "__main__":
    run_seeds(check)
