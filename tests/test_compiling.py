"""The cache of kernels, and `sparse-select compile`."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from programs import run_python

import sparse_select as ss
import sparse_select_kernels

PROJECT = "import numpy as np, sparse_select as ss; print(ss.project_max_heap(np.{}([1, 3])))"
NO_WRITING = """
import errno, pathlib
def refuse(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")
pathlib.Path.write_bytes = pathlib.Path.mkdir = refuse
"""


def compiles(cache, before="", dtype="float64", **environment):
    """Whether a projection, in a new process with this cache, had to compile."""
    folders = {"NUMBA_CACHE_DIR": str(cache), "XDG_CACHE_HOME": str(cache / "home")}
    result = run_python(before + PROJECT.format(dtype), **folders, **environment)
    assert result.stdout.strip() == "[2. 2.]"
    return "compiling kernels" in result.stderr


def test_a_cache_is_read_where_it_cannot_be_written_and_mended_where_it_is_damaged(tmp_path):
    assert compiles(tmp_path, NO_WRITING)
    assert compiles(tmp_path)
    assert not compiles(tmp_path, NO_WRITING)
    for path in tmp_path.rglob("*.kernel"):
        path.write_bytes(path.read_bytes()[:1000])
    assert compiles(tmp_path)
    assert not compiles(tmp_path)


def test_two_first_runs_at_once_leave_both_kernels(tmp_path):
    dtypes = "float32", "float64"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda dtype: compiles(tmp_path, dtype=dtype), dtypes))
    assert not any(compiles(tmp_path, dtype=dtype) for dtype in dtypes)


def test_only_the_old_caches_of_other_versions_are_removed(tmp_path):
    old, recent, foreign = (
        tmp_path / name for name in ("sparse-select-kernels-0", "sparse-select-kernels-1", "other")
    )
    for folder in old, recent, foreign:
        folder.mkdir()
    for folder in old, foreign:
        os.utime(folder, (0, 0))
    compiles(tmp_path)
    assert [folder.exists() for folder in (old, recent, foreign)] == [False, True, True]


def test_it_compiles_where_numba_is_switched_off(tmp_path):
    assert compiles(tmp_path, NUMBA_DISABLE_JIT="1")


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
    code = "import sparse_select as ss; print(ss.__file__, ss.project_max_heap([3.0]))"
    result = run_python(code, tmp_path, **nowhere)
    assert result.stdout.split() == [str(tmp_path / "sparse_select" / "__init__.py"), "[3.]"]
    assert result.stderr.count("compiling kernels") == 1
    assert not list(tmp_path.rglob("*.kernel"))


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


def test_after_compile_no_call_needs_another_kernel():
    code = """
import numpy as np, scipy.sparse, torch, sparse_select as ss
from sparse_select._cli import commands
from sparse_select_kernels.cpu.runtime.cache import KernelCache

commands(["compile"], standalone_mode=False)
load = KernelCache.load_overload
KernelCache.load_overload = lambda own, *key: print("needs", own._function, key) or load(own, *key)
rng = np.random.default_rng(1)
for dtype in np.float32, np.float64, np.int32:
    x = (9 * rng.random((900, 9)) + 1).astype(dtype)
    costs = (99 * rng.random((200, 300))).astype(dtype)
    sparse = scipy.sparse.csr_array(costs + 1)
    for metric in "euclidean", "cosine", "manhattan":
        ss.ExemplarSelector(40, metric=metric).fit(x).transform(x[:50].astype(float))
    globe = ss.Points(x[:, :2], metric="great_circle")
    for source in costs, costs.T, sparse, ss.Points(x), globe, [costs[:9]] * 2:
        ss.select(source, 5, coverage=2, include=[1], exclude=[2], outlier_cost=80)
        ss.solve_path(source, penalties=[30, 90], norm=2, tol=0.01)
        ss.select(source, 5, penalty=3.0, max_cost=1e4, prove=False)
        ss.solve_pairwise(source, 200.0, 0.1, tol=0.1)
        ss.solve_budget(source, 7, tol=1e-6), ss.solve_budget(source, 90, tol=1e-9)
    for metric in "hamming", "gower", "canberra":
        ss.select_path(ss.Points(costs > 50, metric=metric), [2, 3])
    ss.select(ss.Points(sparse, metric="manhattan"), 3)
    ss.select(costs, 9, groups=np.arange(200) % 4, group_min=2)
    ss.select(costs, 30, capacity=11, time_limit=0.2)
    ss.solve_budget(sparse, 30, capacity=11, tol=0.1)
    for dimensions, metric in (2, "great_circle"), (3, "manhattan"), (9, "euclidean"):
        many = ss.Points((80 * rng.random((22_000, dimensions))).astype(dtype), metric=metric)
        ss.select(many, 30, tol=0.05, exclude=[0])
    for project in ss.project_simplex, ss.project_l1inf_ball, ss.project_max_heap:
        project(x), project(costs.T), project(rng.random((2, 600_000)).astype(dtype))
        project(torch.rand(3, 9, requires_grad=True)).sum().backward()
    ss.prox_linf(x, np.ones(9), axis=0), ss.project_max_heap(x, [-1, *range(8)])
"""
    assert "needs" not in (output := run_python(code).stdout), output
