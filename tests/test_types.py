"""What a type checker, and so an editor, makes of the public functions."""

import inspect
import re

import mypy.api
import pytest

import sparse_select as ss

PROGRAM = """
from typing import assert_type
import numpy as np, sparse_select as ss

costs = np.random.default_rng().random((5, 5))
assert_type(ss.select(costs, 2, weights=[1, 2], include=["a"], tol=0.1), ss.Selection)
assert_type(ss.select(ss.Points(costs), penalty=1.0), ss.Selection)
assert_type(ss.select([[0, 1], [1, 0]], k=1), ss.Selection)
assert_type(ss.select([costs, costs], ss.each([1, 2])), ss.Selections)
assert_type(ss.solve_penalized(costs, 1.0, 2), ss.Solution)
assert_type(ss.solve_path([costs], [1, 2]), list[list[ss.Solution]])
ss.project_simplex(costs).no_such_name  # type: ignore[attr-defined]
ss.project_simplex([1.0]).no_such_name  # type: ignore[attr-defined]
ss.solve_budget(costs, 2, tolerance=0.1)  # type: ignore[call-overload]
"""


def test_results_have_their_types(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    report, _, status = mypy.api.run([str(tmp_path / "program.py")])
    assert status == 0, report


@pytest.mark.parametrize(
    "name",
    [
        "select",
        "Points",
        "ExemplarSelector",
        *(name for name in dir(ss) if re.match("solve|pro", name)),
    ],
)
def test_help_names_every_argument(name):
    function = getattr(ss, name)
    names = set(inspect.signature(function).parameters) - {"terms"}
    assert names <= set(re.findall(r"^ +(\w+): ", function.__doc__, re.MULTILINE))
