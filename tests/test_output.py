import csv
import os
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

NAMES = ["=1+1", "007", "{=2*3}", "@x", "-2+3", "http://a.example"]
TABLE = "name,x,code,cost\n" + "".join(f"{name},{x}.5,0{x},{x}\n" for x, name in enumerate(NAMES))
SELECT = "select --points in.csv --columns x -k 1 --include =1+1 --outlier-cost 4.5"


@pytest.fixture(autouse=True)
def _table(tmp_path):
    (tmp_path / "in.csv").write_text(TABLE)


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(run):
    assert run(f"{SELECT} --output plan.xlsx")[0] == 0
    header, *rows = openpyxl.load_workbook("plan.xlsx").active.iter_rows()
    assert [cell.value for cell in header] == [
        "name",
        "x",
        "code",
        "cost",
        "representative",
        "cost_2",
    ]
    assert [cell.value for cell in rows[1]] == ["007", 1.5, "01", 1, "=1+1", 1]
    assert [(row[0].value, row[0].data_type, row[0].hyperlink) for row in rows] == [
        (name, "s", None) for name in NAMES
    ]
    assert [cell.value for cell in rows[-1][-2:]] == [None, None]


def test_a_csv_file_holds_no_formula(run):
    assert run(f"{SELECT} --output plan.csv")[0] == 0
    _, *rows = csv.reader(Path("plan.csv").read_text().splitlines(), quoting=csv.QUOTE_NONNUMERIC)
    assert [row[0] for row in rows] == ["'=1+1", "007", "{=2*3}", "'@x", "'-2+3", NAMES[-1]]
    assert rows[1] == ["007", 1.5, "01", 1, "'=1+1", 1]


def test_parquet_keeps_every_column_through_a_second_run(run):
    run(f"{SELECT} --output plan.parquet")
    run("solve --points plan.parquet --columns x --budget 1 --include 007 --output again.parquet")
    first, second = pd.read_parquet("plan.parquet"), pd.read_parquet("again.parquet")
    pd.testing.assert_frame_equal(second[first.columns], first)
    assert list(first.name) == NAMES
    assert second.iloc[3, -3:].tolist() == ["007", 2, 1]


def test_the_targets_of_a_matrix_are_listed_with_all_their_rows(run):
    Path("m.csv").write_text("depot,p,q\nA,5,1\nB,2,7\nC,90,90\n")
    run("select --costs m.csv -k 2 --coverage 2 --output plan.csv")
    assert pd.read_csv("plan.csv").values.tolist() == [["p", "B", 2, "A"], ["q", "A", 1, "B"]]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_overwritten(run, link):
    link("in.csv", "other.csv")
    for name in "./in.csv", "other.csv":
        assert "is an input" in run(f"{SELECT} --output {name}")[2]
    assert Path("in.csv").read_text() == TABLE


@pytest.mark.parametrize("name", ["plan.csv", "plan.xlsx", "plan.parquet"])
def test_a_failed_write_keeps_the_old_file_and_still_prints_the_result(run, monkeypatch, name):
    def fail(_):
        raise OSError("No space left on device")

    Path(name).write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    status, out, err = run(f"{SELECT} --output {name}")
    assert (status, "optimal" in out, "No space" in err) == (2, True, True)
    assert Path(name).read_text() == "old"
    assert sorted(os.listdir()) == ["in.csv", name]


def test_a_private_file_stays_private(run):
    Path("plan.csv").touch(0o600)
    run(f"{SELECT} --output plan.csv")
    assert (Path("plan.csv").stat().st_mode & 0o777, Path("plan.csv").stat().st_size > 0) == (
        0o600,
        True,
    )
