"""A whole process, from an empty cache of kernels and then from a full one."""

import os
import subprocess
import sys
import time
from statistics import median

import pytest

IMPORTS = "import numpy as np, sparse_select as ss; rng = np.random.default_rng(0); "
PROGRAMS = {
    "a projection": ["-c", IMPORTS + "ss.project_simplex(rng.random((9, 500)))"],
    "solve_budget, 50 x 50": ["-c", IMPORTS + "ss.solve_budget(rng.random((50, 50)), 5)"],
    "a batch of 8 x 100": ["-c", IMPORTS + "ss.solve_budget(rng.random((9, 8, 100)), 3)"],
    "sparse-select demo": ["-m", "sparse_select", "demo"],
    "the README's example": [
        "-c",
        IMPORTS + "ss.select(ss.Points(rng.normal(size=(5000, 64)), metric='cosine'), k=20)",
    ],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_startup(tabulate, tmp_path, name):
    def seconds():
        start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        line = [sys.executable, *PROGRAMS[name]]
        subprocess.run(line, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start

    line = {"program": name, "first run": seconds()}
    tabulate("startup", line | {"later runs": median(seconds() for _ in range(3))})
