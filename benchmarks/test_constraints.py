"""Quotas, radii and capacities: beside the plain problem, published values, and peers."""

from statistics import geometric_mean

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import sparse_select as ss

from .instances import capacitated
from .test_exact import timed
from .textbook import solve_textbook


@pytest.fixture(autouse=True)
def _compiled():
    points = np.random.default_rng(0).random((700, 2))
    for terms in (
        {"groups": np.arange(700) % 3, "group_min": 2},
        {"capacity": 100},
        {"max_cost": 0.3},
    ):
        ss.select(ss.Points(points), 8, **terms)
    ss.select(ss.Points(points), 80, capacity=9)


@pytest.fixture
def cities(data):
    if data is None:
        pytest.skip("needs --data")
    return pd.read_csv(data / "tables" / "us_cities.csv")


@pytest.mark.parametrize(("count", "dimensions"), [(3000, 2), (3000, 32), (100_000, 2)])
def test_quotas_and_penalties(tabulate, count, dimensions):
    rng, k = np.random.default_rng(17), 100
    points = rng.random((count, dimensions))
    space = ss.Points(points)
    ss.select(space, k, prove=False)
    plain, seconds = timed(ss.select, space, k)
    rare = rng.choice(10, count, p=np.arange(1, 11) / 55)
    by_place = np.digitize(points[:, 0], (np.arange(1, 10) / 10) ** 2)
    cases = {
        "at least 10 of each random label": {"groups": rare, "group_min": 10},
        "5 to 15 of each strip": {"groups": by_place, "group_min": 5, "group_max": 15},
        "random penalties": {"penalty": rng.random(count) * plain.cost / k},
    }
    for name, terms in cases.items():
        found, own = timed(ss.select, space, k, **terms)
        line = {"points": f"{count:,} x {dimensions}", "with": name, "s": own}
        line |= {"over plain": own / seconds, "proven gap": f"{found.gap:.2%}"}
        tabulate("quotas", line | {"plain gap": f"{plain.gap:.2%}"})


@pytest.mark.parametrize("radius", [800, 700, 650])
@pytest.mark.parametrize("weighted", [False, True])
def test_radius(tabulate, cities, radius, weighted):
    terms = {"max_cost": radius, "weights": cities.population if weighted else None}
    try:
        found, seconds = timed(ss.select, ss.Points(cities), 12, **terms)
        assert found.target_costs.max() <= radius
        answer = f"{found.status}, gap {found.gap:.2%}"
    except ss.InfeasibleError:
        answer, seconds = "infeasible", None
    line = {"km": radius, "weights": "population" if weighted else "none"}
    tabulate("radius", line | {"answer": answer, "s": seconds})


def test_published_capacities(data, tabulate, peer_seconds):
    """HiGHS runs until it has a solution as good as ours, or for its time limit."""
    if data is None:
        pytest.skip("needs --data")
    sets = {}
    for name, value, costs, terms in capacitated(data):
        found, seconds = timed(ss.select, costs, **terms)
        assert found.lower_bound <= value * (1 + 1e-7)
        theirs = None
        if costs.size < 10**6:
            model = {"split": False} | terms | {"enough": found.cost * (1 + 1e-9)}
            theirs = timed(solve_textbook, costs, **model, time_limit=peer_seconds)[1]
        family = name.split("_")[0] if "_" in name else name.rstrip("0123456789a")
        run = max(found.cost / value - 1, 0), found.gap, seconds, theirs and theirs / seconds
        for key in family, "all":
            sets.setdefault(key, []).append(run)
    for family in sorted(sets, key="all".__eq__):
        excess, gaps, seconds, ratios = zip(*sets[family], strict=True)
        line = {"set": family, "value reached": f"{np.less(excess, 1e-6).sum()} of {len(gaps)}"}
        line |= {"worst excess": f"{max(excess):.2%}", "widest proven gap": f"{max(gaps):.2%}"}
        ratio = geometric_mean(filter(None, ratios)) if any(ratios) else None
        tabulate("capacities", line | {"slowest, s": max(seconds), "HiGHS over ours": ratio})


@pytest.mark.parametrize("k", [12, 24])
def test_cities_with_capacities(tabulate, cities, k):
    people = cities.population
    for weights in people, None:
        terms = {"weights": weights, "demand": people, "capacity": 1.1 * people.sum() / k}
        found, seconds = timed(ss.select, ss.Points(cities), k, **terms)
        line = {"k": k, "weights": "none" if weights is None else "population"}
        tabulate("capacitated cities", line | {"s": seconds, "proven gap": f"{found.gap:.2%}"})


@pytest.mark.parametrize(("dimensions", "k"), [(2, 20), (16, 20)])
def test_equal_sizes(tabulate, dimensions, k):
    """The peer's clusters each get their best medoid, outside its time."""
    peer, rng, count = pytest.importorskip("k_means_constrained"), np.random.default_rng(17), 20_000
    points = rng.normal(size=(12, dimensions))[rng.integers(12, size=count)]
    points += 0.5 * rng.normal(size=points.shape)
    ours, seconds = timed(ss.ExemplarSelector(k, capacity=count // k).fit, points)
    model = peer.KMeansConstrained(k, size_max=count // k, random_state=0)
    labels, theirs = timed(model.fit_predict, points)
    clusters = [points[labels == label] for label in range(k)]
    cost = sum(cdist(own, own).sum(axis=1).min() for own in clusters)
    line = {"points": f"{count:,} x {dimensions}", "k": k, "ours, s": seconds, "theirs, s": theirs}
    line |= {"their cost over ours": f"{cost / ours.inertia_ - 1:+.2%}"}
    tabulate("equal sizes", line | {"proven gap": f"{ours.gap_:.2%}"})
