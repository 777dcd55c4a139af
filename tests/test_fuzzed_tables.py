"""Any file gives a result or an error of one line."""

import json
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

HEADINGS = [
    "x",
    "y",
    "lat",
    "lon",
    "name",
    "id",
    "weight",
    "population",
    "rent",
    "from",
    "to",
    "cost",
    "total",
    "1",
    "2",
    "A",
    "B",
]
ODD_CELLS = [
    "",
    " ",
    "NA",
    "nan",
    "inf",
    "-inf",
    "1,5",
    "1.234,5",
    "1e400",
    "1e99",
    "007",
    "5%",
    "$3",
]
ODD_CELLS += ['"', '"a,b"', "=1+1", "TRUE", "2020-01-01", "é", "#", "\0", "-", "A", "B", "Total"]
COMMANDS = [
    "select --points {} -k 2",
    "select --points {} -k 1 --weight 3",
    "select --points {} -k 1 --metric gower",
    "select --points {} -k 2 --group 1 --group-min 1",
    "select --points {} -k 2 --capacity 3 --demand 2",
    "select --points {} -k 1..2 --max-cost 50",
    "select --costs {} -k 1 --exact",
    "select --costs {} --penalty rent --output plan.csv",
    "solve --costs {} --budget 1 --as-is",
    "select --costs {} -k 1 --candidate-column 1 --target-column 2 --cost-column 3",
]
numbers = st.integers(-3, 90).map(str) | st.floats(-200, 200).map("{:.3g}".format)
cells = st.one_of(numbers, numbers, st.sampled_from(ODD_CELLS))


@st.composite
def tables(draw):
    """Mostly regular, so that many get past the reader."""
    width, height = draw(st.integers(1, 5)), draw(st.integers(0, 6))
    kinds = st.sampled_from([numbers, numbers, numbers, cells, st.sampled_from("ABCDE")])
    columns = [draw(st.lists(draw(kinds), min_size=height, max_size=height)) for _ in range(width)]
    rows = list(zip(*columns, strict=True))
    if draw(st.booleans()):
        rows.insert(0, draw(st.lists(st.sampled_from(HEADINGS), min_size=width, max_size=width)))
    for extra in draw(st.lists(st.lists(cells, max_size=6), max_size=1)):
        rows.insert(draw(st.integers(0, len(rows))), extra)
    separator, end = draw(st.sampled_from(",;\t| ")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return end.join(map(separator.join, rows)).encode(encoding)


def check(run, command, file, content):
    Path(file).write_bytes(content)
    status, output, errors = run(command.format(file) + " --json")
    if status:
        assert (status, output) == (2, ""), errors
        assert errors.splitlines()[-1].lower().startswith("error"), errors
    else:
        assert json.loads(output)


@settings(max_examples=400)
@given(content=tables(), command=st.sampled_from(COMMANDS))
def test_any_table(run, command, content):
    check(run, command, "table.csv", content)


@given(
    content=st.binary(max_size=60),
    extension=st.sampled_from(["csv", "csv.gz", "xlsx", "parquet", "npy", "npz", "mat"]),
    command=st.sampled_from(COMMANDS),
)
def test_any_bytes(run, command, extension, content):
    check(run, command, f"table.{extension}", content)
