"""Seeded problems of every kind of cost, with every keyword."""

import numpy as np
import scipy.sparse
from scipy.spatial.distance import cdist

KINDS = ["uniform", "plane", "ties", "heavy", "negative", "duplicates", "forbidden", "graph"]


def as_sparse(costs):
    rows, columns = np.nonzero(costs < np.inf)
    return scipy.sparse.coo_array((costs[rows, columns], (rows, columns)), costs.shape)


def random_costs(rng, kind, rows, width):
    if kind == "ties":
        return rng.integers(3, size=(rows, width)).astype(float)
    if kind in ("plane", "heavy", "duplicates", "graph"):
        count = max(rows, width)
        points = {
            "heavy": rng.standard_t(1.5, size=(count, 3)),
            "duplicates": rng.integers(3, size=(count, 2)),
        }.get(kind, rng.random((count, 2)))
        costs = cdist(
            points[:rows], points[:width], "sqeuclidean" if kind == "heavy" else "euclidean"
        )
        if kind == "graph":
            costs[costs > np.sort(costs, axis=0)[min(rows - 1, 2 + rows // 5)]] = np.inf
        return costs
    costs = rng.random((rows, width)) - 5 * (kind == "negative")
    if kind == "forbidden":
        costs[rng.random(costs.shape) < rng.choice([0.1, 0.5, 0.8])] = np.inf
    return costs


def random_problem(seed, kind, model, largest=14):
    """Costs and arguments for the `model` "budget", "max", "euclidean" or "pairwise"."""
    rng = np.random.default_rng(seed)
    rows, width = rng.integers(1, largest + 1, size=2)
    costs = random_costs(rng, kind, rows, width)
    finite = costs[np.isfinite(costs)]
    unit = (np.median(finite - finite.min()) if finite.size else 0) or 1.0

    def sometimes(chance=0.3):
        return rng.random() < chance

    arguments = {}
    if model == "budget":
        budget = 1 + rows * rng.random() ** 2
        arguments["budget"] = budget if sometimes() else int(budget)
    else:
        penalty = unit * 10 ** rng.uniform(-1.5, 1.5)
        by_row = penalty * rng.random(rows) * (rng.random(rows) > 0.1)
        arguments["penalty"] = by_row if sometimes(0.5) else penalty
    if model == "pairwise":
        pairs = rng.random((rows, rows))
        arguments["pair_penalty"] = (pairs + pairs.T) * unit * 10 ** rng.uniform(-2, 0.5)
    if sometimes():
        by_target = rng.uniform(-0.2, 2, width)
        by_target[rng.random(width) < 0.1] = np.inf
        least = finite.min() if finite.size else 0
        arguments["outlier_cost"] = least + unit * (by_target if sometimes(0.5) else rng.random())
    shuffled = rng.permutation(rows)
    if rows > 2 and sometimes():
        arguments["exclude"] = shuffled[: rng.integers(1, rows // 2 + 1)]
    if model == "euclidean":
        return costs, arguments | {"norm": 2}
    if rows > 2 and sometimes():
        arguments["include"] = shuffled[-rng.integers(1, 3) :]
    if sometimes():
        arguments["weights"] = rng.lognormal(size=width) * (rng.random(width) > 0.2)
    if model != "pairwise" and sometimes():
        arguments["coverage"] = rng.choice([2, 3, 1.5, min(arguments.get("budget", 2), 9)])
    return costs, arguments
