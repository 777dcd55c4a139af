"""Our bounds against the published optima and LP bounds of location problems."""

import pytest

import sparse_select as ss

from .instances import catalogue, published


def entries(data, belongs):
    if data is None:
        pytest.skip("needs --data")
    return [entry for entry in catalogue(data) if belongs(entry)]


def highest_reading(entry):
    """Optima are printed to a few decimals, which the bound of an integral LP can resolve."""
    decimals = len(entry["value"].partition(".")[2])
    return float(entry["value"]) + (10.0**-decimals if decimals else 0)


@pytest.mark.parametrize("folder", ["pmed", "cap", "mstar", "kochetov"])
def test_no_bound_exceeds_a_published_optimum(data, tabulate, folder):
    seconds = []
    for entry in entries(data, lambda entry: entry["file"].startswith(folder)):
        instance = published(data, entry["name"])
        if instance.penalty is None:
            solution = ss.solve_budget(instance.costs, instance.budget, tol=1e-6)
        else:
            solution = ss.solve_penalized(instance.costs, instance.penalty, tol=1e-6)
        assert solution.status == "optimal", entry["name"]
        assert solution.lower_bound <= highest_reading(entry), entry["name"]
        seconds.append(solution.seconds)
    tabulate("published", {"set": folder, "instances": len(seconds), "slowest, s": max(seconds)})


@pytest.mark.parametrize("name", ["rl1304", "fl1400", "u1432", "pcb3038"])
def test_published_lp_bounds_are_reproduced(data, tabulate, name):
    seconds, rows = [], entries(data, lambda entry: entry["name"] == name)
    costs = published(data, name).costs
    for entry in rows:
        solution = ss.solve_budget(costs, float(entry["p"]), tol=1e-9)
        assert solution.status == "optimal", entry["p"]
        assert solution.lower_bound == pytest.approx(float(entry["published_lp_bound"]), abs=1)
        seconds.append(solution.seconds)
    tabulate("published", {"set": name, "instances": len(seconds), "slowest, s": max(seconds)})
