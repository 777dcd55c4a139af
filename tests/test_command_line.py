import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from scipy.spatial.distance import cdist

LINE = np.array([[0.0, 1, 4], [1, 0, 1], [4, 1, 0]])
NAMED = "town,Ayr,Bath,Köln\nAyr,0,1,4\nBath,1,0,1\nKöln,4,1,0\n"


@pytest.fixture(autouse=True)
def _towns(tmp_path):
    (tmp_path / "towns.csv").write_text(NAMED, encoding="utf-8")


def test_the_demo_runs_as_a_program_and_proves_its_answer():
    command = [sys.executable, "-m", "sparse_select", "demo"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "synthetic" in result.stdout
    assert "optimal" in result.stdout
    assert "gap" in result.stderr
    random = np.random.default_rng(0)  # The demo's customers.
    towns = random.uniform(0, 100, (30, 2))
    homes = towns[random.integers(30, size=2000)] + random.normal(0, 4, (2000, 2))
    depots = np.array(re.findall(r"\(([-.\d]+), ([-.\d]+)\)", result.stdout), float)
    claimed = float(result.stdout.split("lower bound")[1].split()[0])
    assert len(depots) == 10
    assert cdist(depots, homes).min(axis=0).sum() == pytest.approx(claimed, rel=1e-3)
    assert float(result.stdout.split()[-1].rstrip(".")) == pytest.approx(claimed)


def test_optimal_says_within_what(run, tmp_path):
    np.save(tmp_path / "wide.npy", np.random.default_rng(5).random((16, 40)))
    assert "feasible" in run("select --costs wide.npy -k 4")[1]
    assert "optimal (within a gap of 0.5)" in run("select --costs wide.npy -k 4 --tol 0.5")[1]
    assert "optimal (within a gap of 1e-09)" in run("select --costs wide.npy -k 4 --exact")[1]
    assert "optimal (nothing better exists)" in run("select --costs towns.csv -k 1 --exact")[1]


def test_select_uses_the_tables_names(run):
    status, out, err = run("select --costs towns.csv -k 1 --exclude Bath --outlier-cost 3")
    assert status == 0
    assert out.splitlines()[-3].split() in (["Ayr", "0", "2"], ["Köln", "2", "2"])
    assert out.endswith("unserved targets: 1\n")
    assert "bound" in err
    result = json.loads(run("select --costs towns.csv --penalty 3 --json --quiet")[1])
    assert (result["names"], result["labels"], result["cost"]) == (["Bath"], [0, 0, 0], 5)


@pytest.mark.parametrize(
    "source",
    ["--points p1.csv", "--points p2.csv", "--points p5.csv --metric cosine", "--costs p5.csv"],
)
def test_a_plot_shows_names_as_they_are_written(run, tmp_path, source):
    for depth in 1, 2, 5:
        points = np.random.default_rng(0).random((20, depth))
        lines = [f"$\\bad{{<{i}$," + ",".join(map(str, point)) for i, point in enumerate(points)]
        (tmp_path / f"p{depth}.csv").write_text("\n".join(lines))
    assert run(f"select {source} -k 3 --plot out.svg")[0] == 0
    assert (tmp_path / "out.svg").read_text().count("$\\bad{&lt;") == 3
    assert [path.name for path in tmp_path.glob("*out*")] == ["out.svg"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give -k or --penalty"),
        ("-k 4", "only 3 rows"),
        ("-k 1 --plot out.txt", "must end in"),
        ("-k 1 --plot nowhere/out.png", "no folder nowhere"),
    ],
)
def test_select_names_bad_input_before_it_starts(run, options, cause):
    status, out, err = run(f"select --costs towns.csv {options}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_solve_uses_the_tables_names(run):
    status, out, err = run("solve --costs towns.csv --budget 1")
    assert status == 0
    assert out.splitlines()[-1].split() == ["Bath", "1", "1.0000", "3.0"]
    assert "bound" in err


@pytest.mark.parametrize(
    ("options", "objective"),
    [
        ("--budget 1 --include Köln", 5),
        ("--budget 1 --exclude Bath", 5),
        ("--budget 2 --coverage 2", 7),
        ("--budget 1 --outlier-cost 0.25", 0.5),
        ("--penalty 3 --threads 1", 5),
        ("--penalty 0.1 --norm 2", 0.3),
    ],
)
def test_options_reach_the_solver(run, options, objective):
    _, out, err = run(f"solve --costs towns.csv {options} --json --quiet --tol 1e-7")
    result = json.loads(out)
    assert result["objective"] == pytest.approx(objective)
    assert result["row_names"] == ["Ayr", "Bath", "Köln"]
    assert not err


@pytest.mark.parametrize("name", ["line.npy", "line.npz", "line.mat", "line.tsv", "excel.csv"])
def test_every_file_type_gives_the_same_answer(run, tmp_path, name):
    np.save("line.npy", LINE)
    np.savez("line.npz", costs=LINE)
    scipy.io.savemat("line.mat", {"D": LINE})
    np.savetxt("line.tsv", LINE, delimiter="\t")
    excel = "\ufeff" + NAMED.replace(",", ";").replace("\n", "\r\n") + "\r\n"
    (tmp_path / "excel.csv").write_bytes(excel.encode())
    result = json.loads(run(f"solve --costs {name} --budget 1 --json")[1])
    assert result["levels"] == [0, 1, 0]
    assert result["assignment"]["rows"] == [1, 1, 1]


def test_points_become_distances(run):
    np.save("points.npy", [[0, 0], [3, 4], [6, 8]])
    for metric, objective in ("euclidean", 10), ("sqeuclidean", 50), ("manhattan", 14):
        out = run(f"solve --points points.npy --metric {metric} --budget 1 --json")[1]
        assert json.loads(out)["objective"] == pytest.approx(objective, rel=1e-4)
    out = run("solve --points points.npy --metric cosine --budget 1 --json")[1]
    assert json.loads(out)["objective"] == pytest.approx(1, rel=1e-4)  # That of the row of zeros.


def test_a_name_cannot_drive_the_terminal(run, tmp_path):
    (tmp_path / "odd.csv").write_text(NAMED.replace("Bath", "\x1b[2JBath"), encoding="utf-8")
    assert r"\x1b[2JBath" in run("solve --costs odd.csv --budget 1")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve --budget 1", "either --costs or --points"),
        ("solve --costs towns.csv", "give --budget or --penalty"),
        ("solve --costs towns.csv --budget 1 --norm 2", "give --budget or --penalty"),
        ("solve --costs missing.csv --budget 1", "missing.csv"),
        ("solve --costs towns.csv --budget few", "--budget"),
        ("solve --costs towns.csv --budget 0.5", "below the coverage"),
        ("solve --costs towns.csv --budget 1 --include Hull", "no rows of the table are named"),
        ("solve --costs nan.npy --budget 1", "nan at row 0, column 2"),
        ("compare --costs nan.npy --budget 1", "nan at row 0, column 2"),
    ],
)
def test_bad_input_gives_one_line_and_status_two(run, line, message):
    np.save("nan.npy", np.where(LINE == 4, np.nan, LINE))
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(("options", "count"), [("--budget 3", 5), ("--penalty 0.5 --norm 2", 3)])
def test_compare_scores_every_method_on_one_bound(run, options, count):
    np.save("costs.npy", np.random.default_rng(0).random((12, 15)))
    result = json.loads(run(f"compare --costs costs.npy {options} --tol 1e-6 --json")[1])
    assert len(result["methods"]) == count
    for method in result["methods"]:
        assert method["objective"] >= result["lower_bound"]
        assert method["gap"] < 1e-3


def test_compare_stops_slow_peers(run, monkeypatch):
    monkeypatch.setattr(
        "multiprocessing.connection.Connection.poll", lambda *_: False
    )  # No answer.
    points = np.random.default_rng(0).random((30, 2))
    np.save("points.npy", points)
    status, out, _ = run("compare --points points.npy --penalty 1 --norm 2 --time-limit 60")
    assert status == 0
    assert [line.split()[0] for line in out.split("\n\n")[-1].splitlines()] == [
        "method",
        "sparse-select",
        "cvxpy",
        "cvxpy",
    ]
    assert out.count("time_limit") + out.count("time limit") == 2


def test_a_bug_is_not_blamed_on_the_user(run, monkeypatch):
    monkeypatch.setattr("sparse_select._api.selections.select_subset", None)
    status, _, err = run("select --costs towns.csv -k 1")
    assert status == 1
    assert "unexpected TypeError" in err
    monkeypatch.setenv(re.search(r"set (\w+)=1", err)[1], "1")
    with pytest.raises(TypeError, match="not callable"):
        run("select --costs towns.csv -k 1")


def test_a_missing_extra_names_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    monkeypatch.delitem(sys.modules, "sparse_select.reference", raising=False)
    with pytest.raises(ModuleNotFoundError, match=r"pip install '\.\[cvxpy\]'"):
        __import__("sparse_select.reference")


def test_an_impossible_request_names_the_place_and_the_options(run):
    Path("towns.csv").write_text(
        "name,x,y,people\nAyr,0.5,1.5,3\nBath,2.5,3.5,30\nCork,4.5,1.5,3\n"
    )
    status, _, errors = run("select --points towns.csv --weight people -k 2 --capacity 20")
    assert status == 2
    assert "'Bath' has a demand of 30" in errors
    assert "--split or --outlier-cost" in errors
