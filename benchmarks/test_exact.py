"""`select(exact=True)` against published times, pbp-pmedian, and HiGHS on the textbook model."""

import csv
import time
import warnings
from functools import lru_cache
from statistics import geometric_mean

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import sparse_select as ss

from .instances import published
from .test_published import entries, highest_reading
from .textbook import solve_textbook

TSPLIB_SECONDS, OPEN_SECONDS, KOCHETOV_SECONDS = 120, 600, 20
TUNED_ON = "rl1304", "u1432", "pcb3038"

pytestmark = pytest.mark.filterwarnings("ignore::sparse_select.LimitWarning")
_instance = lru_cache(maxsize=1)(published)


@pytest.fixture(autouse=True)
def _compiled():
    grid = np.indices((24, 24)).reshape(2, -1).T + np.random.default_rng(0).random((576, 2)) / 2
    ss.select(cdist(grid, grid), 110, exact=True)


def timed(function, *arguments, **keywords):
    started = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - started


def published_seconds(data):
    with (data / "location" / "published_times.csv").open(encoding="utf-8") as file:
        return {
            (line["name"], line["p"]): float(line["seconds"] or "inf")
            for line in csv.DictReader(file)
        }


def solved(data, entry, limit=None):
    """Also check the answer against the published one."""
    instance = _instance(data, entry["name"])
    model = {"k": int(entry["p"])} if instance.penalty is None else {"penalty": instance.penalty}
    found, seconds = timed(ss.select, instance.costs, **model, exact=True, time_limit=limit)
    print(
        entry["name"],
        entry["p"],
        found.status,
        found.cost,
        found.lower_bound,
        entry["value"],
        f"{seconds:.2f} s",
        flush=True,
    )
    assert found.lower_bound <= highest_reading(entry)
    if found.status == "optimal" and entry["status"] == "optimal":
        assert found.cost == pytest.approx(float(entry["value"]), abs=0.01)
    return found, seconds


def test_pmed(data, tabulate, peer_seconds):
    peer = pytest.importorskip("pbp_pmedian")
    times = {"sparse-select": [], "pbp-pmedian": [], "HiGHS": []}
    for entry in entries(data, lambda entry: entry["file"].startswith("pmed")):
        (found, seconds), k = solved(data, entry), int(entry["p"])
        costs = _instance(data, entry["name"]).costs
        times["sparse-select"].append((seconds, found.status == "optimal"))
        with warnings.catch_warnings(action="ignore"):
            result, seconds = timed(peer.solve, costs, k, time_limit=peer_seconds)
        times["pbp-pmedian"].append((seconds, result[3] == 0))
        result, seconds = timed(solve_textbook, costs, k=k, time_limit=peer_seconds)
        times["HiGHS"].append((seconds, result.is_optimal))
    ours = geometric_mean(seconds for seconds, _ in times["sparse-select"])
    for method, runs in times.items():
        seconds, proven = zip(*runs, strict=True)
        line = {"method": method, "proven": f"{sum(proven)} of {len(runs)}", "all, s": sum(seconds)}
        mean = geometric_mean(seconds)
        tabulate("exact pmed", line | {"geometric mean, s": mean, "over ours": mean / ours})


def test_tsplib(data, tabulate):
    """A miss counts as the larger of the limit and its published time."""
    rows = entries(
        data, lambda entry: entry["file"].startswith("tsplib") and entry["status"] == "optimal"
    )
    theirs, runs = published_seconds(data), []
    for entry in rows:
        found, seconds = solved(data, entry, TSPLIB_SECONDS)
        record, is_proven = theirs[entry["name"], entry["p"]], found.status == "optimal"
        runs.append(
            (entry, is_proven, seconds if is_proven else max(TSPLIB_SECONDS, record), record)
        )
    sets = {name: [name] for name in dict.fromkeys(entry["name"] for entry in rows)}
    for title, names in (sets | {"not tuned on": sets.keys() - TUNED_ON, "all": sets}).items():
        own, proven, seconds, records = zip(
            *(run for run in runs if run[0]["name"] in names), strict=True
        )
        missed = [entry["p"] for entry, is_proven in zip(own, proven, strict=True) if not is_proven]
        line = {"set": title, "proven": f"{sum(proven)} of {len(own)}"}
        line |= {"ours, s": geometric_mean(seconds), "published, s": geometric_mean(records)}
        tabulate("exact TSPLIB", line | {"k missed": ", ".join(missed) if title in sets else ""})


def test_open_rows(data, tabulate):
    for entry in entries(data, lambda entry: entry["status"] == "best_known"):
        found, seconds = solved(data, entry, OPEN_SECONDS)
        line = {"instance": entry["name"], "k": entry["p"], "best published": entry["value"]}
        line |= {"our cost": f"{found.cost:.0f}", "our bound": f"{found.lower_bound:.0f}"}
        tabulate("open rows", line | {"s": seconds})


@pytest.mark.parametrize("folder", ["cap", "mstar", "kg", "kochetov"])
def test_facility_location(data, tabulate, folder):
    rows, limit = entries(data, lambda entry: entry["file"].startswith(folder)), KOCHETOV_SECONDS
    runs = [solved(data, entry, limit if folder == "kochetov" else None) for entry in rows]
    theirs = [published_seconds(data).get((entry["name"], "")) for entry in rows]
    ratios = [record / seconds for record, (_, seconds) in zip(theirs, runs, strict=True) if record]
    reached = sum(
        found.cost <= highest_reading(entry) for entry, (found, _) in zip(rows, runs, strict=True)
    )
    line = {"set": folder, "optimum found": f"{reached} of {len(rows)}"}
    line |= {"proven": sum(found.status == "optimal" for found, _ in runs)}
    line |= {"slowest, s": max(seconds for _, seconds in runs)}
    tabulate(
        "exact facility location",
        line | {"published time over ours, at least": min(ratios, default=None)},
    )


def test_days(data, tabulate):
    if data is None:
        pytest.skip("needs --data")
    days = ss.Points(np.load(data / "tables" / "days.npy"))
    found, seconds = timed(lambda: [ss.select(days, k, exact=True) for k in range(2, 41)])
    proven = sum(own.status == "optimal" for own in found)
    tabulate(
        "exact days", {"k": "2 to 40", "proven": f"{proven} of {len(found)}", "all, s": seconds}
    )
