"""The solvers inside other programs: their limits on threads and memory, gevent, and their exit."""

import os
import time
from types import SimpleNamespace

import numpy as np
import pytest
from programs import run_python

import sparse_select as ss
from sparse_select._common import memory
from sparse_select_kernels.cpu.runtime import threads
from sparse_select_kernels.cpu.runtime.jit import hot_kernel
from sparse_select_kernels.cpu.runtime.team import SLOTS, Thread, barrier

SELECT = """
import numpy as np, sparse_select as ss
def cost():
    return ss.select(ss.Points(np.random.default_rng(0).normal(size=(2000, 8))), 20).cost
"""


@pytest.fixture(scope="module")
def expected():
    exec(SELECT, names := {})
    return names["cost"]()


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT"])
def test_a_limit_in_the_environment_starts_no_thread(variable):
    code = SELECT + "import threading; cost(); print(threading.active_count())"
    assert run_python(code, **{variable: "1"}).stdout.strip() == "1"


def test_set_num_threads_overrides_the_environment(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1,4")
    assert threads.thread_count() == 1
    monkeypatch.setattr(threads, "_requested", None)
    ss.set_num_threads(3)
    assert threads.thread_count() == 3


def test_under_gevent(expected):
    code = f"import gevent.monkey; gevent.monkey.patch_all(){SELECT}print(cost())"
    assert float(run_python(code).stdout) == expected


@pytest.mark.parametrize("before", ["", "cost()"])
def test_on_a_thread_that_outlives_the_main_script(expected, before):
    code = f"""{SELECT}
import threading
{before}
threading.Thread(target=lambda: print(threading.main_thread().join() or cost())).start()
"""
    assert float(run_python(code).stdout) == expected


@hot_kernel
def wait_for_the_others(thread):
    barrier(thread)


@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="needs two cores")
def test_a_waiting_thread_sleeps_and_then_works_alone(monkeypatch):
    monkeypatch.setattr(threads, "_requested", 2)
    monkeypatch.setattr(threads._caller, "no_team_until", 0.0)
    wait_for_the_others(Thread(0, 1, np.zeros(SLOTS + 1, np.int64)))
    sizes = []

    def late_kernel(thread):
        sizes.append(thread.size)
        time.sleep(0.3 * thread.rank)
        wait_for_the_others(thread)

    threads.run_team(late_kernel, 2)
    threads.run_team(late_kernel, 2)
    assert sizes == [2, 2, 1]


@pytest.mark.parametrize(("limit", "available"), [(str(2**30), 2**29 + 300), ("max", 2**40)])
def test_the_memory_guard_sees_a_containers_limit(tmp_path, monkeypatch, limit, available):
    files = {"max": limit, "current": 2**29, "stat": "anon 9\nactive_file 100\ninactive_file 200"}
    for name, content in files.items():
        (tmp_path / f"memory.{name}").write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=2**40))
    memory.require_memory(available, "this")
    with pytest.raises(MemoryError, match="this needs"):
        memory.require_memory(available + 1, "this")
