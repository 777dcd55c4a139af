"""From coarse to fine: many points, with every bound checked by brute force."""

import itertools
import json
import signal
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from audit import audit, audit_selection, subset_cost
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import sparse_select as ss
from sparse_select._common import chunks
from sparse_select._costs import source_for
from sparse_select._costs.boxes import GainBounds
from sparse_select._costs.screens import tree_of
from sparse_select._relaxation import tuning
from sparse_select._relaxation.coarse_to_fine import CoarseToFine
from sparse_select._selection import tuning as search_tuning
from sparse_select_kernels.cpu.runtime import clock

seeds = st.integers(0, 10**6)
METRICS = ["euclidean", "sqeuclidean", "manhattan", "cosine", "great_circle"]
KINDS = ["plain", "ties", "outliers", "offset"]


@pytest.fixture
def small_is_large(monkeypatch):
    """Send a few thousand points down the path of millions."""
    for name, value in {
        "LARGE_WIDTH": 500,
        "LEAST_TARGETS": 200,
        "LEAST_CELLS": 100,
        "LEAST_FIRST_ROWS": 40,
        "LEAST_CLUSTER_SIZE": 20,
        "NEAR_COPIES": 100,
    }.items():
        monkeypatch.setattr(tuning, name, value)
    for name in (
        "LEAST_WIDTH_UNPROVEN",
        "LEAST_FINE_TARGETS",
        "LEAST_CENTRING_TARGETS",
        "LEAST_WORK",
    ):
        monkeypatch.setattr(search_tuning, name, 500)
    monkeypatch.setattr("sparse_select._costs.points._LEAST_FOR_NEAREST", 100)


def cloud(rng, kind, metric, count, dimensions):
    if metric == "great_circle":
        latitudes = {
            "plain": (-90, 90),
            "ties": (-90, 90),
            "outliers": (85, 90),
            "offset": (-3, 3),
        }[kind]
        longitudes = (
            rng.uniform(177, 183, count) if kind == "offset" else rng.uniform(0, 360, count)
        )
        points = np.column_stack([rng.uniform(*latitudes, count), (longitudes + 180) % 360 - 180])
        return points.round(-1) if kind == "ties" else points
    points = rng.normal(size=(count, dimensions))
    if kind == "ties":
        return (9 * points).round() + 0.5
    if kind == "outliers":
        points[:3] *= 1e4
    return points + 1e7 * (kind == "offset" and metric != "cosine")


def matrix_of(points):
    return source_for(points).gather(np.arange(points.shape[0]))


@given(seeds, st.sampled_from(KINDS), st.sampled_from(METRICS), st.integers(1, 3))
def test_no_box_bounds_a_gain_too_low(seed, kind, metric, dimensions):
    rng = np.random.default_rng(seed)
    points = ss.Points(
        *(cloud(rng, kind, metric, count, dimensions) for count in (700, 500)), metric
    )
    costs, weights = matrix_of(points), rng.lognormal(size=500) * (rng.random(500) > 0.1)
    prices = weights * np.sort(costs, axis=0)[rng.integers(300, size=500), np.arange(500)]
    distances = source_for(points).distances
    boxes = GainBounds(distances, tree_of(distances.geometry.candidates).indices, weights)
    gains = np.maximum(prices - weights * costs, 0).sum(axis=1)
    bounds = boxes.upper_bounds(prices, np.zeros(700), 3, 1)
    assert (bounds >= gains).all()
    if metric != "great_circle":  # Its series is exact only for short arcs.
        assert bounds.max() <= gains.max() + 1e-8 * prices.sum()


def keywords_for(rng, costs, is_budget):
    rows, width = costs.shape
    usual = np.median(np.sort(costs, axis=0)[rows // 8])
    model = (
        {"k": int(rng.integers(3, 12))}
        if is_budget
        else {"penalty": usual * width / 30 * rng.uniform(1, rng.choice([1, 2]), rows)}
    )
    options = {
        "weights": rng.lognormal(size=width) * (rng.random(width) > 0.1),
        "coverage": 2,
        "include": [5],
        "exclude": np.arange(10, rows // 3),
        "outlier_cost": usual * rng.uniform(1, 2, width),
    }
    return model | {name: value for name, value in options.items() if rng.random() < 0.25}


@pytest.mark.usefixtures("small_is_large")
@pytest.mark.parametrize("dimensions", [2, 3, 8])
@settings(max_examples=25)
@given(seeds, st.sampled_from(KINDS), st.sampled_from(METRICS), st.booleans())
@example(0, "outliers", "manhattan", False)  # A far target's nearest row depends on the metric.
def test_stages_end_in_a_bound_that_the_prices_reproduce(dimensions, seed, kind, metric, is_budget):
    rng = np.random.default_rng(seed)
    targets = cloud(rng, kind, metric, 1500, dimensions)
    points = ss.Points(
        targets if seed % 3 else cloud(rng, kind, metric, 900, dimensions), targets, metric
    )
    costs = matrix_of(points)
    model = keywords_for(rng, costs, is_budget)
    chosen = ss.select(points, **model, tol=0.03)
    audit_selection(chosen, costs, **model, tol=0.03)
    assert chosen.relaxation.gap <= 0.03

    unproven = ss.select(points, **model, prove=False)
    audit_selection(unproven, costs, **model, tol=-1)
    allowed = 0.15 * (chosen.cost - chosen.relaxation.floor) + 2e-4 * chosen.cost
    assert unproven.cost <= chosen.cost + allowed

    solve = ss.solve_budget if is_budget else ss.solve_penalized
    model = {name.replace("k", "budget"): value for name, value in model.items()}
    solution = solve(points, **model, tol=0.003)
    audit(solution, costs, **model)
    assert solution.gap <= 0.003


@pytest.mark.usefixtures("small_is_large", "back_end")
@pytest.mark.parametrize("dimensions", [2, 8])
def test_stages_give_the_same_bits_on_any_threads(dimensions):
    points, results = ss.Points(np.random.default_rng(0).normal(size=(3000, dimensions))), set()
    for threads in 1, 3:
        ss.set_num_threads(threads)
        chosen = ss.select(points, 8, tol=0.02)
        results.add((chosen.cost, chosen.lower_bound, ss.select(points, 8, prove=False).cost))
    ss.set_num_threads(None)
    assert len(results) == 1


@pytest.mark.usefixtures("small_is_large")
@pytest.mark.filterwarnings("ignore::sparse_select.LimitWarning")
@pytest.mark.parametrize("dimensions", [2, 8, None])
def test_time_may_run_out_at_any_moment(dimensions, monkeypatch):
    """Here the clock advances each time that it is read."""
    points = ss.Points(np.random.default_rng(0).normal(size=(1500, dimensions or 2)))
    costs, statuses = matrix_of(points), set()
    monkeypatch.setattr(tuning, "QUICK_PASS_WORK", 0)
    monkeypatch.setattr(clock, "time", SimpleNamespace(perf_counter=itertools.count().__next__))
    for ticks in np.geomspace(1, 5000, 30):
        chosen = ss.select(points if dimensions else costs, 8, tol=0.01, time_limit=ticks)
        audit_selection(chosen, costs, 8, tol=0.01)
        audit(
            ss.solve_budget(points if dimensions else costs, 8, tol=0.01, time_limit=ticks),
            costs,
            budget=8,
        )
        statuses.add(chosen.status)
    assert "time_limit" in statuses
    assert len(statuses) > 1


@pytest.mark.usefixtures("back_end")
@pytest.mark.parametrize(
    "model",
    [{"k": 4}, {"k": 70}, {"penalty": 30.0, "coverage": 2, "outlier_cost": np.tile([2.0, 9], 600)}],
)
def test_duplicates_are_merged_and_reported_one_by_one(model):
    rng = np.random.default_rng(0)
    points, weights = rng.integers(7, size=(1200, 2)), rng.integers(3, size=1200)
    chosen = ss.select(ss.Points(points), **model, weights=weights)
    audit_selection(chosen, cdist(points, points), **model, weights=weights)
    assert chosen.loads @ np.ones(chosen.indices.size) == weights @ chosen.assignment.sum(axis=0)
    assert ss.select(
        ss.Points(points), **model, weights=weights, warm_start=chosen
    ).cost <= chosen.cost * (1 + 1e-12)


@pytest.mark.usefixtures("small_is_large")
@pytest.mark.filterwarnings("ignore::sparse_select.LimitWarning")
@pytest.mark.parametrize("as_points", [False, True])
def test_rows_as_a_warm_start_are_never_made_worse(as_points):
    points = np.random.default_rng(0).normal(size=(900, 2))
    costs, good = cdist(points, points), ss.select(ss.Points(points), 20).indices
    source = ss.Points(points) if as_points else costs
    for rows in list(good), good[:15], np.isin(np.arange(900), good):
        chosen = ss.select(source, 20, warm_start=rows, time_limit=0)
        assert chosen.cost <= subset_cost(costs, np.arange(900)[rows]) * (1 + 1e-12)
    with pytest.raises(ValueError, match="warm_start must be rows from 0 to 899"):
        ss.select(source, 20, warm_start=[900])


def test_a_warm_start_by_label():
    frame = pd.DataFrame({"x": [0.0, 1, 2], "y": 0.0}, index=["a", "b", "c"])
    assert ss.select(ss.Points(frame), 1, warm_start=["c"]).names == ("b",)


@pytest.mark.usefixtures("small_is_large")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_memory_map_is_read_in_chunks(tmp_path, monkeypatch, metric):
    monkeypatch.setattr(chunks, "LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(chunks, "_VALUES_AT_ONCE", 100_000)
    rng = np.random.default_rng(0)
    np.save(tmp_path / "x.npy", rng.normal(size=(6000, 4)) @ rng.normal(size=(4, 600)))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    ss.select(ss.Points(mapped, metric=metric), 3, prove=False)  # Compiling allocates too.
    tracemalloc.start()
    chosen = ss.select(ss.Points(mapped, metric=metric), 3, prove=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes
    assert chosen.cost == pytest.approx(
        cdist(mapped[chosen.indices], mapped, metric).min(axis=0).sum()
    )
    few = ss.Points(mapped[:1000], metric=metric)
    audit_selection(
        ss.select(few, 5, tol=0.02), cdist(mapped[:1000], mapped[:1000], metric), 5, tol=0.02
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_prints_the_best_subset_and_writes_no_file(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((100_000, 2)))
    arguments = "select --points x.npy -k 100 --tol 0 --json --output plan.csv"
    line = [sys.executable, "-m", "sparse_select", *arguments.split()]
    with subprocess.Popen(
        line, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if "answer" in line or "objective" in line)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, len(json.loads(out)["indices"])) == (130, 100)
    assert "best subset so far" in err
    assert not (tmp_path / "plan.csv").exists()


@pytest.mark.parametrize("solve", [ss.select, ss.solve_budget])
def test_large_clusters_get_stages_on_fewer_points(monkeypatch, solve):
    monkeypatch.setattr(tuning, "LARGE_WIDTH_FOR_LARGE_CLUSTERS", 1000)
    rounds, one_round = [], CoarseToFine._round
    monkeypatch.setattr(CoarseToFine, "_round", lambda *call: rounds.append(one_round(*call)))
    points = np.random.default_rng(0).normal(size=(1800, 2))
    solve(ss.Points(points), 4)
    assert not rounds
    found = solve(ss.Points(points), 3)
    assert rounds
    audit(getattr(found, "relaxation", found), cdist(points, points), budget=3)
