"""Reading 200 MB of CSV, each time in a new process, and the globe beside the plane."""

import multiprocessing
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import sparse_select as ss

from .test_memory import peak_bytes

# Rows, columns, the format of a number, and whether there are a header and names.
FILES = {
    "3,200 x 3,200, 17 digits": (3200, 3200, "%.17g", False),
    "5,400 x 5,400, 3 decimals, names": (5400, 5400, "%.3f", True),
    "100 x 100,000, 17 digits": (100, 100_000, "%.17g", False),
    "26,000 x 768, 7 digits": (26_000, 768, "%.7g", False),
    "5,000,000 x 2, 17 digits": (5_000_000, 2, "%.17g", False),
    "4,000,000 x 2, 17 digits, names": (4_000_000, 2, "%.17g", True),
}


def write(path, rows, columns, form, is_named):
    random, line = np.random.default_rng(0), ",".join([form] * columns)
    with path.open("w") as file:
        if is_named:
            print("name", *(f"c{column}" for column in range(columns)), sep=",", file=file)
        for first in range(0, rows, step := 2**20 // columns):
            block = 100 * random.random((min(step, rows - first), columns))
            for row, values in enumerate(block.tolist(), first):
                file.write(f"p{row}," * is_named + line % tuple(values) + "\n")


def read(method, path, columns, is_named):
    """Seconds with any imports, and the rise in peak memory as a multiple of the numbers' size."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = peak_bytes(), time.perf_counter()
    if method == "read_table":
        values = ss.read_table(path).values
    elif method == "np.loadtxt":
        numbers = range(is_named, is_named + columns)
        values = np.loadtxt(path, delimiter=",", skiprows=int(is_named), usecols=numbers)
    else:
        import pandas

        labels = {"index_col": 0} if is_named else {"header": None}
        values = pandas.read_csv(path, **labels).to_numpy()
    return time.perf_counter() - start, (peak_bytes() - before) / values.nbytes, values[-1, -1]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("case", FILES)
def test_reading(tabulate, tmp_path, case):
    write(path := tmp_path / "table.csv", *FILES[case])
    _, columns, _, is_named = FILES[case]
    line, last_values = {"file": case}, set()
    for method in "read_table", "np.loadtxt", "pandas.read_csv":
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds, memory, last = pool.apply(read, (method, path, columns, is_named))
        line[method] = f"{seconds:.2f} s, {memory:.1f}x"
        last_values.add(last)
    path.unlink()
    tabulate("reading", line)
    assert len(last_values) == 1


@pytest.mark.parametrize(("count", "k"), [(2000, 10), (20_000, 100), (50_000, 1000)])
def test_globe(tabulate, count, k):
    """Near the equator a degree is as long on both axes, so the two problems are nearly one."""
    clouds = np.random.default_rng(count).uniform(-4, 4, (5, count, 2))
    line = {"points": f"{count:,}", "k": k}
    for metric in "euclidean", "great_circle":
        runs = [ss.select(ss.Points(degrees, metric=metric), k) for degrees in clouds]
        line[metric] = float(np.median([run.seconds for run in runs]))
        assert max(run.gap for run in runs) < 0.01
    tabulate("globe", line)
