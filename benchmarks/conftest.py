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

from .pages import PAGES, write_pages  # noqa: E402
from .plots import draw_all  # noqa: E402
from .scoreboard import Scoreboard  # noqa: E402

collect_ignore = ["gpu"]  # A program of its own, which needs CuPy.
_SCOREBOARD = Scoreboard()


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="a folder that holds location/optima.csv")
    parser.addoption("--fewshot-work", type=Path, help="the --work of benchmarks.fewshot")
    parser.addoption("--peer-seconds", type=float, default=40, help="each peer's time limit")
    parser.addoption(
        "--write-docs", action="store_true", help="renew the tables and plots of docs/"
    )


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
        time = benchmark.stats.stats.median * (1e9 / nanoseconds_per if nanoseconds_per else 1)
        _SCOREBOARD.races[table][case][method] = time, gap
        return gap

    return race


@pytest.fixture
def note():
    return _SCOREBOARD.notes.append


@pytest.fixture
def scoreboard():
    return _SCOREBOARD


@pytest.fixture
def tabulate():
    """Add a line, from headings to cells, to the table of that title."""
    return lambda title, line: _SCOREBOARD.lines[title].append(line)


def pytest_terminal_summary(terminalreporter, config):
    for title, table in _SCOREBOARD.tables().items():
        terminalreporter.write_line(f"\n{title}\n\n{table}")
    terminalreporter.write_line("\n".join(_SCOREBOARD.notes))
    if config.getoption("--write-docs"):
        write_pages(_SCOREBOARD.tables())
        draw_all(_SCOREBOARD, PAGES / "plots")
