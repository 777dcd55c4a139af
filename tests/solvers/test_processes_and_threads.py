"""The solvers among threads, forks, signals and tight memory."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from audit import audit
from scipy.spatial.distance import cdist

import sparse_select as ss
import sparse_select_kernels
from sparse_select_kernels.cpu import rehearsal
from sparse_select_kernels.cpu.solver import admm, polish

pytestmark = pytest.mark.usefixtures("back_end")
POINTS = np.random.default_rng(0).random((1200, 2))
COSTS = cdist(POINTS, POINTS)  # Large enough for every stage to use threads.


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    ss.set_num_threads(None)


def levels(budget):
    return ss.solve_budget(COSTS, budget, tol=1e-7).levels


def exemplars(k):
    return ss.select(ss.Points(np.random.default_rng(0).normal(size=(900, 20))), k).indices


@pytest.mark.parametrize("model", [{"budget": 15}, {"penalty": 2.0}, {"penalty": 0.5, "norm": 2}])
def test_the_answer_is_the_same_to_the_bit_on_any_number_of_threads(model):
    solve, solutions = ss.solve_budget if "budget" in model else ss.solve_penalized, []
    for threads in 1, 2, 5:
        ss.set_num_threads(threads)
        solutions.append(solve(COSTS, **model, tol=1e-5 if "norm" in model else 1e-8))
    audit(solutions[0], COSTS, **model)
    for other in solutions[1:]:
        np.testing.assert_array_equal(other.prices, solutions[0].prices)
        assert (other.assignment != solutions[0].assignment).nnz == 0


@pytest.mark.parametrize("solve", [levels, exemplars])
def test_calls_from_several_threads(solve):
    budgets = [10, 20, 30, 40]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(solve, budgets)), list(map(solve, budgets)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("solve", [levels, exemplars])
@pytest.mark.host_only
def test_a_forked_worker_solves_after_its_parent_used_threads(solve):
    expected = solve(20)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(solve, [20]).get(120), expected)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("solve", [levels, exemplars])
def test_ctrl_c_at_any_moment_stops_a_solve_and_the_next_one_works(solve):
    expected, handler = solve(20), signal.getsignal(signal.SIGINT)

    def solve_until_interrupted(delay):
        threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
        while True:
            solve(20)

    for delay in np.linspace(0.002, 0.04, 60):
        with pytest.raises(KeyboardInterrupt):
            solve_until_interrupted(delay)
    assert signal.getsignal(signal.SIGINT) is handler
    np.testing.assert_array_equal(solve(20), expected)


@pytest.mark.host_only
def test_float32_costs_are_not_copied():
    costs = np.abs(np.subtract.outer(*np.arange(8000, dtype=np.float32).reshape(2, -1) % 4000))
    ss.set_num_threads(2)  # Each has scratch of its own.
    ss.solve_budget(costs, 400, tol=1e-2)  # Compiling allocates too.
    tracemalloc.start()
    ss.solve_budget(costs, 400, tol=1e-2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < costs.nbytes / 2


def run_python(code, folder, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder, env=os.environ | environment, capture_output=True, text=True, check=True,
    )  # fmt: skip


@pytest.mark.host_only
def test_it_works_with_nowhere_to_cache(tmp_path):
    # Root can write to any folder, so a file stands where each cache folder would go.
    for package in ss, sparse_select_kernels:
        source = Path(package.__file__).parent
        shutil.copytree(
            source, tmp_path / source.name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for folder in [path for path in tmp_path.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    code = "import sparse_select as ss; print(ss.__file__, ss.solve_budget([[3.0]], 1).objective)"
    result = run_python(code, tmp_path, **nowhere)
    assert result.stdout.split() == [str(tmp_path / "sparse_select" / "__init__.py"), "3.0"]
    assert result.stderr.count("compiling kernels") == 1
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.host_only
def test_importing_loads_no_extra_and_compiles_nothing(tmp_path):
    code = """
import sys
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    import sparse_select
extras = {"cupy", "cvxpy", "dask", "matplotlib", "sklearn", "torch"}
print(len(compiled.buffer), extras & set(sys.modules))
"""
    assert run_python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)).stdout.strip() == "0 set()"


@pytest.mark.host_only
def test_a_rehearsal_compiles_just_the_kernels_that_a_selection_needs():
    ss.select(np.random.default_rng(0).random((80, 80)), 5, tol=1e-9)
    rehearsal.swaps(), rehearsal.admm(), rehearsal.polish()
    kernels = admm.iterate, admm.carry_state, polish.polish, rehearsal.sweep, rehearsal.open_subset
    assert [len(kernel.signatures) for kernel in kernels] == [1] * len(kernels)


@pytest.mark.host_only
def test_a_helper_compiles_ahead_and_ends_with_the_call(tmp_path):
    code = """
import gc, psutil, sparse_select as ss
from sparse_select_kernels.cpu.compiling import compiling_ahead
ss.set_num_threads(2)
with compiling_ahead("admm", "polish"):
    ss.Tree([1, -1])
    print(len(psutil.Process().children()))
print(len(psutil.Process().children()), gc.isenabled())
"""
    result = run_python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    assert result.stdout.split() == ["1", "0", "True"]


@pytest.mark.host_only
def test_compiling_goes_on_where_no_helper_can_start(tmp_path):
    code = """
import sys, sparse_select as ss
from sparse_select_kernels.cpu.compiling import compiling_ahead
ss.set_num_threads(2)
sys.executable = "missing/python"
with compiling_ahead("admm"):
    print(ss.Tree([1, -1]))
"""
    assert "nodes=2" in run_python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)).stdout
