"""Options and fixtures of the benchmarks, and the table of ratios that ends a run."""

import os
from pathlib import Path

# Every method gets one thread, unless a benchmark says otherwise.
for variable in (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "NUMBA_NUM_THREADS",
):
    os.environ[variable] = "1"

import pytest  # noqa: E402

import sparse_select as ss  # noqa: E402

from .scoreboard import Scoreboard  # noqa: E402

_SCOREBOARD = Scoreboard()


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="a folder that holds location/optima.csv")
    parser.addoption("--fewshot-work", type=Path, help="the --work of benchmarks.fewshot")
    parser.addoption("--peer-seconds", type=float, default=60, help="each peer's time limit")


@pytest.fixture
def data(request):
    return request.config.getoption("--data")


@pytest.fixture
def peer_seconds(request):
    return request.config.getoption("--peer-seconds")


@pytest.fixture(autouse=True)
def _one_thread():
    ss.set_num_threads(1)


@pytest.fixture
def race(benchmark):
    """Time `run`, and enter it in a table with the gap that `score` gives its result."""

    def race(table, case, method, run, score, rounds=1, nanoseconds_per=None):
        benchmark.group = f"{table}: {case}"
        result = benchmark.pedantic(run, rounds=rounds, warmup_rounds=rounds > 1)
        gap = benchmark.extra_info["gap"] = score(result)
        time, title = benchmark.stats.stats.median, f"{table}: seconds (gap)"
        if nanoseconds_per:
            time, title = 1e9 * time / nanoseconds_per, f"{table}: ns an element (difference)"
        _SCOREBOARD.enter(title, case, method, time, gap)
        return gap

    return race


@pytest.fixture
def note():
    return _SCOREBOARD.notes.append


def pytest_terminal_summary(terminalreporter):
    for line in _SCOREBOARD.lines():
        terminalreporter.write_line(line)
