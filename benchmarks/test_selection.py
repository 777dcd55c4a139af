"""`select` against published optima, FasterPAM and greedy facility location."""

from functools import lru_cache

import kmedoids
import numpy as np
import pytest
from apricot import FacilityLocationSelection

import sparse_select as ss

from .instances import named, published, synthetic
from .test_published import entries, highest_reading

CASES = [
    *("digits-1797-10", "digits-1797-100", "cancer-569-25", "pmed40", "u1432-200"),
    *("square-2000-8", "square-2000-200", "blobs-2000-30", "normal-2000-12", "normal-2000-120"),
    *("cosine-2000-70", "student-2000-25", "student-2000-300", "outlier-2000-50"),
    *("random-2000-20", "random-2000-200", "pcb3038-50", "pcb3038-400", "normal-4000-50"),
    *("blobs-5000-500", "rl5934-10", "rl5934-300", "square-8000-80"),
]
SEED = 31  # Not one that the search was tuned on.


@lru_cache(maxsize=1)
def prepared(name, data):
    instance = named(name, data, SEED)
    costs = instance.costs - instance.costs.min()  # FasterPAM wants no negative cost.
    return costs, int(instance.budget), ss.select(costs, int(instance.budget))


def ten_fasterpam_runs(by_target, k):
    runs = [kmedoids.fasterpam(by_target, k, random_state=seed, n_cpu=1) for seed in range(10)]
    return min(runs, key=lambda run: run.loss).medoids


def greedy(similarities, k):
    return (
        FacilityLocationSelection(k, metric="precomputed", optimizer="lazy")
        .fit(similarities)
        .ranking
    )


@pytest.mark.parametrize("method", ["sparse-select", "10 x FasterPAM", "(apricot)"])
@pytest.mark.parametrize("name", CASES)
def test_peers(race, data, name, method):
    costs, k, ours = prepared(name, data)
    if method == "sparse-select":
        choose, given = lambda costs, k: ss.select(costs, k).indices, costs
    elif method == "(apricot)":
        choose, given = greedy, costs.max() - costs
    else:
        choose, given = ten_fasterpam_runs, np.ascontiguousarray(costs.T)

    def excess(rows):
        return costs[rows].min(axis=0).sum() / costs[ours.indices].min(axis=0).sum() - 1

    def proven(rows):
        cost = costs[rows].min(axis=0).sum()
        return max(cost - ours.lower_bound, 0) / (cost - ours.relaxation.floor)

    if method == "10 x FasterPAM" and not name.startswith("random"):
        assert excess(choose(given, k)) >= -1e-3

    choose(given[:50, :50].copy(), 3)
    score = proven if method == "sparse-select" else excess
    race("select", name, method, lambda: choose(given, k), score)


def test_fresh_cases(tabulate):
    families = "square", "blobs", "normal", "cosine", "student", "outlier", "digits"
    rng, changes = np.random.default_rng(2028), []
    for seed in range(1000, 1100):
        size, k = int(rng.integers(200, 1500)), int(2 ** rng.uniform(1, 7))
        costs = synthetic(families[seed % len(families)], size, k, seed).costs
        costs -= costs.min()
        ours, theirs = ss.select(costs, k).indices, ten_fasterpam_runs(costs.T.copy(), k)
        changes.append(costs[ours].min(axis=0).sum() / costs[theirs].min(axis=0).sum() - 1)
    wins, losses = np.less(changes, -1e-9).sum(), np.greater(changes, 1e-9).sum()
    line = {"cases": len(changes), "we are better": wins, "we are worse": losses}
    tabulate("fresh cases", line | {"largest loss": f"{max(*changes, 0):.4%}"})


@pytest.mark.parametrize(
    "prefix",
    ["pmed", "cap", "mstar", "kochetov"]
    + [f"tsplib/{name}" for name in ("rl1304", "fl1400", "u1432", "pcb3038", "rl5934")],
)
def test_optima(data, tabulate, prefix):
    excesses, gaps, seconds = [], [], []
    for entry in entries(data, lambda entry: entry["file"].startswith(prefix)):
        instance, optimum = published(data, entry["name"]), float(entry["value"])
        model = (
            {"k": int(entry["p"])} if instance.penalty is None else {"penalty": instance.penalty}
        )
        selection = ss.select(instance.costs, **model)
        assert selection.lower_bound <= highest_reading(entry), entry["name"]
        is_optimal = selection.cost <= highest_reading(entry)
        excesses.append(0.0 if is_optimal else selection.cost / optimum - 1)
        gaps.append(selection.gap)
        seconds.append(selection.seconds)
    line = {"set": prefix, "published value reached": f"{excesses.count(0)} of {len(excesses)}"}
    line |= {"mean excess": f"{np.mean(excesses):.3%}", "worst excess": f"{max(excesses):.3%}"}
    tabulate("optima", line | {"widest proven gap": f"{max(gaps):.2%}", "slowest, s": max(seconds)})
