import sys
import warnings
from contextlib import nullcontext

import pytest
from back_ends import needs_gpu, on_the_gpu
from hypothesis import HealthCheck, settings

from sparse_select import set_num_threads
from sparse_select._cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def back_end(request):
    """Run a test on each back end, unless it is marked `host_only`."""
    if request.param == "cuda" and request.node.get_closest_marker("host_only"):
        pytest.skip("concerns only the CPU")
    with on_the_gpu() if request.param == "cuda" else nullcontext():
        yield request.param


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in a scratch folder: its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", warnings.formatwarning)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["sparse-select", *line.split()])
        try:
            main()
        except SystemExit as stop:
            return stop.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    yield run
    set_num_threads(None)


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
