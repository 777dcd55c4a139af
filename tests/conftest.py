import sys
import warnings

import pytest
from hypothesis import HealthCheck, settings

from sparse_select import set_num_threads
from sparse_select._cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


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
