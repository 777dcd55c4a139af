"""The README's example and commands run as printed."""

import re
from pathlib import Path

import numpy as np

README = (Path(__file__).parent.parent / "README.md").read_text("utf-8")


def test_the_example_prints_its_rows_and_their_gap(capsys):
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], {})
    assert re.fullmatch(r"\[(\s*\d+){20}\] at most [0-2]\.\d\d% .*\n", capsys.readouterr().out)


def test_the_commands_of_the_core(run):
    points = np.random.default_rng(0).random((15, 2))
    Path("towns.csv").write_text("".join(f"town {i},{x},{y}\n" for i, (x, y) in enumerate(points)))
    np.savetxt("costs.csv", np.abs(points[:, :1] - points[:, 0]), delimiter=",")
    lines = re.findall(r"^sparse-select ((?:select|solve) [^#\n]*)", README, re.MULTILINE)
    assert [run(line)[0] for line in lines] == [0, 0]
    assert Path("towns.png").exists()
