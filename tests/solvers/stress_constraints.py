"""Check seeded problems with quotas, radii and capacities against cvxpy and HiGHS.

Run it as `python tests/solvers/stress_constraints.py FIRST COUNT`.
"""

import numpy as np
import pytest
import textbook
from random_problems import KINDS, as_sparse, random_problem
from scipy.optimize import linprog
from stress import run_seeds

import sparse_select as ss
from sparse_select import reference

FEATURES = "both", "groups", "max_cost", "capacity"
IN_COST_UNITS = {"penalty", "outlier_cost", "max_cost"}


def problem(seed, features, kind, has_budget):
    rng = np.random.default_rng([seed, 4])
    costs, terms = random_problem(seed, kind, "budget" if has_budget else "max", 16)
    (rows, width), finite = costs.shape, np.append(costs[costs < np.inf], 1.0)
    terms["coverage"] = 1 if "capacity" in features else int(terms.get("coverage", 1))
    count = terms.get("budget", rows / 3)
    if "both" in features:
        terms["penalty"] = rng.choice([0.1, 1, 10]) * (np.std(finite) + 0.1) * rng.random(rows)
    if "max_cost" in features:
        terms["max_cost"] = np.quantile(finite, rng.uniform(0.3, 1), method="lower")
    if "capacity" in features:
        demand = rng.choice(
            [np.ones(width), rng.integers(9, size=width), rng.lognormal(size=width)]
        )
        load = demand.sum() / max(int(count), 1) * rng.choice([1, 1.1, 1.5, 3])
        terms["capacity"] = np.ceil(load) if rng.random() < 0.5 else 2 * load * rng.random(rows)
        terms |= {"demand": demand} if rng.random() < 0.8 else {}
    elif "groups" in features:
        groups = terms["groups"] = rng.choice(list("abc"), rows)
        if rng.random() < 0.7:
            terms["group_min"] = {label: int(rng.choice([0, 1, 1, 2])) for label in groups}
        if rng.random() < 0.7:
            terms["group_max"] = int(count / 3 + 1) if rng.random() < 0.7 else {groups[0]: 0}
    return costs, terms


def check_result(result, levels, costs, terms, count):
    """Recompute every constraint and the objective, which is returned, and then the bound."""
    (rows, width), z, slack = costs.shape, result.assignment.toarray(), 1e-8
    weights = np.broadcast_to(terms.get("weights", 1.0), width)
    outlier = np.broadcast_to(terms.get("outlier_cost", np.inf), width)
    is_allowed = (costs < np.inf) & (costs <= terms.get("max_cost", np.inf))
    unmet = terms["coverage"] - z.sum(axis=0)
    assert not z[~is_allowed].any()
    assert (z <= levels[:, None] + slack).all()
    assert levels.max() <= 1 + slack
    assert unmet.min() > -slack
    assert unmet[outlier == np.inf].max(initial=0) < slack
    assert levels.sum() <= count + slack
    assert (levels[terms.get("include", [])] == 1).all()
    assert not levels[terms.get("exclude", [])].any()
    limits = terms.get("groups"), terms.get("group_min"), terms.get("group_max")
    for mask, least, most in textbook.group_limits(*limits):
        assert least - slack <= levels[mask].sum() <= most + slack
    if "capacity" in terms:
        loads = z @ terms.get("demand", weights)
        assert (loads <= terms["capacity"] * levels + slack * loads).all()
    paid = (np.where(is_allowed, costs, 0) * z).sum(axis=0)
    paid += np.where(outlier < np.inf, outlier, 0) * np.where(unmet > slack, unmet, 0)
    return weights @ paid + np.broadcast_to(terms.get("penalty", 0.0), rows) @ levels


def bound_of(prices, costs, terms, least_count, count):
    """What the prices prove, as docs/constraints.md states it, by HiGHS and a sort."""
    rows, width = costs.shape
    weights = np.broadcast_to(terms.get("weights", 1.0), width)
    is_allowed = (costs < np.inf) & (costs <= terms.get("max_cost", np.inf))
    profits = np.maximum(prices - weights * np.where(is_allowed, costs, 0), 0) * is_allowed
    if "capacity" in terms:
        demand = np.broadcast_to(terms.get("demand", weights), width) + 1e-300
        for own, room in zip(profits, np.broadcast_to(terms["capacity"], rows), strict=True):
            order = np.argsort(-own / np.maximum(demand, 1e-100))
            before = np.cumsum(demand[order]) - demand[order]
            own[order] *= np.clip(room + 1e-200 - before, 0, demand[order]) / demand[order]
    limits = terms.get("groups"), terms.get("group_min"), terms.get("group_max")
    limits = [(np.ones(rows), least_count, count), *textbook.group_limits(*limits)]
    masks, least, most = (np.array(part, float) for part in zip(*limits, strict=True))
    bounds = np.repeat([[0.0, 1.0]], rows, axis=0)
    bounds[terms.get("include", [])], bounds[terms.get("exclude", [])] = 1, 0
    losses = terms.get("penalty", 0.0) - profits.sum(axis=1)
    unit, right = np.abs(losses).max() or 1.0, np.append(np.minimum(most, rows), -least)
    least_loss = linprog(losses / unit, np.vstack([masks, -masks]), right, bounds=bounds).fun
    return terms["coverage"] * prices.sum() + unit * least_loss


def fewest(costs, terms):
    """How many rows the demand needs, at the least."""
    must_serve = np.broadcast_to(terms.get("outlier_cost", np.inf), costs.shape[1]) == np.inf
    demand = (must_serve * terms.get("demand", terms.get("weights", 1.0))).sum()
    capacity = np.broadcast_to(terms.get("capacity", np.inf), len(costs))
    capacity = np.sort(np.delete(capacity, terms.get("exclude", [])))[::-1]
    return np.count_nonzero(np.append(0, np.cumsum(capacity)) < demand * (1 - 1e-9))


def check_relaxation(costs, terms):
    name = "solve_budget" if "budget" in terms else "solve_penalized"
    try:
        expected = getattr(reference, name)(costs, **terms, solver="HIGHS").objective
    except ss.InfeasibleError:
        with pytest.raises(ss.InfeasibleError):
            getattr(ss, name)(costs, **terms)
        return
    found, budget = getattr(ss, name)(costs, **terms, tol=1e-6), terms.get("budget", np.inf)
    slack = 1e-6 * (abs(expected) + abs(found.floor)) + 1e-7
    objective = check_result(found, found.levels, costs, terms, budget)
    assert found.status == "optimal"
    assert objective == pytest.approx(found.objective, abs=slack)
    assert objective == pytest.approx(expected, abs=3 * slack)
    assert (
        found.lower_bound <= min(expected, bound_of(found.prices, costs, terms, 0, budget)) + slack
    )


def check_selection(costs, terms, rng):
    """HiGHS gets the problem in plain units, and we get it scaled."""
    terms, scale = dict(terms), 10.0 ** rng.choice([0, rng.integers(-9, 10)])
    if "budget" in terms:
        most = min(len(costs) - len(terms.get("exclude", [])), costs.shape[1] * terms["coverage"])
        terms["k"] = min(int(terms.pop("budget")), most)
    if "capacity" in terms:
        terms["split"] = rng.random() < 0.4
    expected, k = textbook.solve(costs, **terms), terms.get("k")
    terms |= {name: scale * terms[name] for name in terms.keys() & IN_COST_UNITS}
    costs = given = scale * costs
    if rng.random() < 0.2 and len(costs) != costs.shape[1]:
        given = as_sparse(costs)
    if expected is None:
        with pytest.raises(ss.InfeasibleError):
            ss.select(given, **terms, exact=True)
        return
    for exact in False, True:
        found = ss.select(given, **terms, exact=exact)
        optimum, chosen = scale * expected.fun, np.isin(np.arange(len(costs)), found.indices)
        slack = 2e-6 * (abs(optimum) + abs(found.relaxation.floor) + scale)
        cost = check_result(found, 1.0 * chosen, costs, terms, k or np.inf)
        assert cost == pytest.approx(found.cost, abs=slack)
        assert found.indices.size == (k or found.indices.size)
        assert terms.get("split") or (found.assignment.data == 1).all()
        assert found.lower_bound <= optimum + slack
        proven = bound_of(
            found.relaxation.prices, costs, terms, k or fewest(costs, terms), k or np.inf
        )
        assert exact or found.lower_bound <= proven + slack
    assert (found.status, found.cost) == ("optimal", pytest.approx(optimum, abs=slack))


def check(seed):
    rng = np.random.default_rng([seed, 5])
    features = [name for name in FEATURES if rng.random() < 0.45]
    costs, terms = problem(seed, features, rng.choice(KINDS), rng.random() < 0.7)
    check_relaxation(costs, terms)
    check_selection(costs, terms, rng)


if __name__ == "__main__":
    run_seeds(check)
