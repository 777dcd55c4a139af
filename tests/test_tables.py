import gzip
import tracemalloc
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from table_samples import COLUMNS, ROWS, VALUES, assert_refused, assert_table, save

from sparse_select import read_table


@pytest.mark.parametrize(
    ("text", "row_names", "column_names"),
    [
        ("1.5,2250.25,-3\n4,0.125,inf", None, None),
        ("\ufeff1.5,2250.25,-3\r\n\r\n  \r\n4,.125,+Inf\r\n", None, None),
        ("1.5,2250.25,-3\r4,0.125,Infinity\r", None, None),
        (",,,,\nx,y,z,,\n1.5,2250.25,-3,,\n4,0.125,inf,,\n,,,,\n", None, COLUMNS),
        ("a, 1.5, 2250.25, -3\n,,,\nb, 4, 1.25e-1, INF\n", ROWS, None),
        ("site\tx\ty\tz\na\t1.5\t2250.25\t-3\nb\t4\t0.125\tinf\n", ROWS, COLUMNS),
        ("\tx\ty\tz\na\t1,5\t2250,25\t-3\nb\t4\t0,125\tinf\n", ROWS, COLUMNS),
        ('"";"x";"y";"z"\n"a";1,5;2250,25;-3\n"b";4;0,125;Inf\n', ROWS, COLUMNS),
        ('"x" "y" "z"\n"1" 1.5 2250.25 -3\n"2" 4 0.125 Inf\n', ("1", "2"), COLUMNS),
        ('"","x","y","z"\n"1",1.5,2250.25,-3\n"2",4,0.125,Inf\n', ("1", "2"), COLUMNS),
        ('"1.5","2,250.25","-3"\n"4","0.125","inf"\n', None, None),
        ('"1,5","2250,25",-3\n4,"0,125",inf\n', None, None),
        ("sep=;\n1,5;2.250,25;-3\n4;0,125;inf\n", None, None),
        ("1,5;2\xa0250,25;\N{MINUS SIGN}3\n4;0,125;inf\n", None, None),
        ("# x y z\n  1.5   2250.25 -3\n  4     0.125   inf\n", None, COLUMNS),
        ('"a;\n""é""",1.5,2250.25,-3\n"#b,",4,0.125,inf\n', ('a;\n"é"', "#b,"), None),
        ("NA,1.5,2250.25,-3\nZA,4,0.125,inf\n", ("NA", "ZA"), None),
        ("2024-01-31,1.5,2250.25,-3\n01.jpg,4,0.125,inf\n", ("2024-01-31", "01.jpg"), None),
        ("Costs,,\nx,y,z\n1.5,2250.25,-3\n,,\n4,0.125,inf\n\nSource: ours\n", None, COLUMNS),
        ("Costs, 2024\n\n,x,y,z\na,1.5,2250.25,-3\nb,4,0.125,inf\n", ROWS, COLUMNS),
        ("# Exported today\n# by hand\n1.5 2250.25 -3\n4 0.125 inf\n", None, None),
        (",,,,\n,n,x,y,z\n,a,1.5,2250.25,-3\n,b,4,0.125,inf\n", ROWS, COLUMNS),
        ("x|y|z|note\n$1.50|2 250.25|-3|a\n$4.00|12.5%|inf|b\n", ROWS, COLUMNS),
        ("n,x,y,z\na,1.5,2250.25,-3\nb,4,0.125,inf\nTotal,5.5,,\n", ROWS, COLUMNS),
        ("site_id,x,y,z\n007,1.5,2250.25,-3\n3,4,0.125,inf\n", ("007", "3"), COLUMNS),
    ],
)
def test_saved_forms_give_the_same_values(write, text, row_names, column_names):
    assert_table(read_table(write(text)), VALUES, row_names, column_names)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("7", [[7]]),
        ("0,1,2\n", [[0, 1, 2]]),
        ("1\n2\n3\n", [[1], [2], [3]]),
        ("1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("0,3,5\n3,0,4\n5,4,0\n", [[0, 3, 5], [3, 0, 4], [5, 4, 0]]),
        ("0.0,1.0\n1.0,0.0\n", [[0, 1], [1, 0]]),
        ("nan,inf\n-inf,2\n", [[np.nan, np.inf], [-np.inf, 2]]),
        ("1.234\t5.000\n6.000\t7.250\n", [[1.234, 5], [6, 7.25]]),
        ("1.234,5\n6,7\n", [[1.234, 5], [6, 7]]),
        ("1,234;5\n6;7,5\n", [[1.234, 5], [6, 7.5]]),
    ],
)
def test_plain_numbers_are_data(write, text, values):
    assert_table(read_table(write(text, "TABLE.TXT")), values)


@pytest.mark.parametrize("style", [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}])
@pytest.mark.parametrize("index", [[0, 1], [17, 4], ["a", "b"]])
@pytest.mark.parametrize("columns", [[0], [0, 1, 2], COLUMNS])
def test_pandas_labels_are_kept(write, style, index, columns):
    values = VALUES[:, : len(columns)]
    table = read_table(write(pd.DataFrame(values, index, columns).to_csv(**style)))
    assert_table(table, values, tuple(map(str, index)), tuple(map(str, columns)))


@pytest.mark.parametrize(
    ("text", "message", "options", "values"),
    [
        ("0,1,2\n5,3,4\n", "line 1: '0, 1, 2'.*--header", {"header": True}, [[5, 3, 4]]),
        ("0,1\n5,3\n", r"line 1.*--no-header \(header=False", {"header": False}, [[0, 1], [5, 3]]),
        ("0\n2.5\n", "line 1: '0'", {"header": True}, [[2.5]]),
        ("site,2019,2020,2021\na,5,3,4\n", "line 1: 'site'", {"header": True}, [[5, 3, 4]]),
        ("Ayr,10,20,50\nBath,.5,3,4\n", "line 1: '10", {"header": True}, [[0.5, 3, 4]]),
        ("Ayr,2020,2010\nBath,5,3\n", "line 1: '2020", {"header": True}, [[5, 3]]),
        ('"7","3"\n5,4\n', "line 1: '3' is in quotes", {"header": True}, [[5, 4]]),
        ("name,7,3\na,5,4\n", "line 1: 'name'", {"header": True}, [[5, 4]]),
        (",7,3\n9,5,4\n", "line 1: the empty first cell", {"header": True}, [[5, 4]]),
        ("n,x\n1,9\n2,4\n3,7\n", "line 2: '1'.*ids.*--names", {"names": True}, [[9], [4], [7]]),
        ("11,.5\n25,4\n31,7\n", "line 1: '11'.*ids", {"names": True}, [[0.5], [4], [7]]),
        ("id,x\n2.5,9\n1,4\n", "line 2: '2.5'.*ids", {"names": False}, [[2.5, 9], [1, 4]]),
        ("store,a\n41,9\n7,4\n", "line 2: '41'.*ids", {"names": True}, [[9], [4]]),
        ("nr0,a\n41,.9\n7,4\n9,1\n", "line 2: '41'.*ids", {"columns": "a"}, [[0.9], [4], [1]]),
        ("0.5,1.5,4\n7,2,9\n", "line 1: '0.5, 1.5, 4'", {"header": True}, [[7, 2, 9]]),
        ("Ayr,907,412,650\nBath,5,3,4\n", "line 1: '907", {"header": True}, [[5, 3, 4]]),
        ("Hub,7,3\nH1,5,4\n", "line 1: 'Hub'", {"header": True}, [[5, 4]]),
        (
            "1,5\n12,25\n3,125\n",
            "line 1: .*decimal comma",
            {"decimal": ","},
            [[1.5], [12.25], [3.125]],
        ),
        (
            "7,50\n2,25\n9,10\n",
            "line 1: .*decimal comma",
            {"decimal": "."},
            [[7, 50], [2, 25], [9, 10]],
        ),
        ("x,y\n7,8,9\n", "line 2: '7'.*one cell short", {"names": True}, [[8, 9]]),
        ("x;y\n1,234;5\n", "line 2: .*'1,234'.*--decimal", {"decimal": ","}, [[1.234, 5]]),
        ("x;y\n1,234;5\n", "line 2: .*thousands", {"decimal": "."}, [[1234, 5]]),
        ("1.234;5\n", "line 1: .*'1.234'", {"decimal": "."}, [[1.234, 5]]),
        ("1.200\t3.400\n560\t7\n", "line 1: .*'1.200'", {"decimal": ","}, [[1200, 3400], [560, 7]]),
        ("2,5;1.234\n", "line 1: '1.234' in column 2", {"decimal": ","}, [[2.5, 1234]]),
        ("cost\n1,5\n2,5\n", "line 2: '1,5'", {"decimal": ","}, [[1.5], [2.5]]),
    ],
)
def test_an_option_settles_an_ambiguous_file(write, text, message, options, values):
    path = write(text)
    assert_refused(path, message)
    np.testing.assert_array_equal(read_table(path, **options).values, values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("5,2x,3\n4,5,6\n", "line 1: '2x' could be a column name or a faulty number"),
        ("5,,3\n4,5,6\n", "line 1: '' could be a column name"),
        ("a,NA\nb,5\n", "line 1: 'NA'"),
        ("1O\n5\n", "line 1: '1O'"),
        ("oops,2,9\n4,5,6\n", "line 1: 'oops'"),
        ("1O,2,9\n4,5,6\n", "line 1: '1O'"),
        (",1,2\n3,4,5\n", "line 1: the empty first cell"),
        ("x,y\nNA,2\n4,5\n", "line 2: 'NA' in column 1"),
        ("x,y\n,2\n4,5\n", r"line 2: column 1 \('x'\) is empty; write a number there$"),
        ("x,y\n5 km,2\n600 m,5\n", "line 2: '5 km' in column 1"),
        ("x,y\n5,2\nTRUE,5\n", "line 3: 'TRUE' in column 1"),
        ("5,2\n4x,5\n", "line 2: '4x' in column 1 is not a number"),
        ('"a\nb",5,2\n\nc,4,NA\nd,1,1\n', "line 4: 'NA' in column 3 is not a number"),
        ("x,y\n5,1\n6,shut\n7,shut\n", "line 3: 'shut' in column 2"),
        ("5,2,9\n4,,6\n", "line 2: column 2 is empty"),
        ("5,2,\n4,5,6\n", "line 1: column 3 is empty"),
        ("5,2,9\n4,5\n", "line 2: column 3 is empty"),
        ("site,x,\na,5,6\n", "line 2 has too many cells"),
        ("n,x\n" + "a,5\n" * 3000 + "b,c,5,6\n", "line 3002 has too many cells"),
        ("x;y\n" + "7;5\n" * 3000 + "1.234;5\n", "'1.234' could mark decimals or thousands"),
        ("1,5;2\n3;4.5\n", "line 2: '4.5' in column 2 does not fit the decimal mark"),
        ('a,5\n"b,4\nc,3\n', "line 2: a quote"),
        ("a,5\n" * 3000 + '"b,4\nc,3\n', "line 3001: a quote"),
        ("a,5\nb,4\nTotal,3\n", "line 3: 'Total' looks like a row of totals"),
        ("x,y\n", "line 1: 'x, y' is a header with no rows"),
        ("\n,,\n", "only blank lines"),
        (bytes(range(256)) * 9, "not text"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_faulty_text_is_refused_with_its_place(write, text, message):
    assert_refused(write(text), message)


@pytest.mark.parametrize("shape", [(600, 600), (1000, 3)])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}, {"quoting": 1}])
def test_long_and_wide_tables_are_read_to_the_last_bit(write, shape, style):
    values = np.random.default_rng(0).normal(size=shape) * 10.0 ** np.arange(-20, 20, 40 / shape[1])
    names = tuple(f'St. "{row}", x' for row in range(shape[0]))
    frame = pd.DataFrame(values, names).add_prefix("c").rename_axis("name")
    assert_table(read_table(write(frame.to_csv(**style))), values, names, tuple(frame.columns))


def test_a_wide_table_needs_less_than_three_times_its_values(write):
    values = np.random.default_rng(0).random((600, 600))
    path = write(pd.DataFrame(values).to_csv())
    read_table(path)  # Loads the libraries.
    tracemalloc.start()
    try:
        read_table(path)
        assert tracemalloc.get_traced_memory()[1] < 3 * values.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("plain_rows", [0, 60_000])
@pytest.mark.parametrize("name", ["t.csv", "t.CSV.GZ"])
def test_the_encoding_is_found_wherever_it_shows(write, encoding, plain_rows, name):
    data = ("name;x\n" + "Ayr;1\n" * plain_rows + "Sète;2\nCañon City;3\n").encode(encoding)
    table = read_table(write(gzip.compress(data) if "GZ" in name else data, name))
    assert table.row_names[-2:] == ("Sète", "Cañon City")


def test_another_encoding_can_be_named(write):
    path = write("Łódź,5\nGdańsk,7\n".encode("cp1250"))
    assert read_table(path, encoding="cp1250").row_names == ("Łódź", "Gdańsk")
    assert_refused(path, "cannot decode.*--encoding", encoding="utf-8")
    assert_refused(path, "unknown encoding", encoding="nonsense")
    assert_refused(write(gzip.compress(b"5,2\n" * 999)[:-9], "t.csv.gz"), "truncated")


MIXED = pd.DataFrame(
    {
        "id": [41, 7, 9],
        "region": ["West", "West", "East"],
        "name": ["Ayr", "=1+1", "NA"],
        "x": [0.1, 2.0, 1e-9],
        "zip": ["02134", "10001", "94110"],
        "open": [True, False, True],
        "y": [3, 5, 4],
    }
)


def save_frame(frame, path):
    if path.suffix == ".xlsx":
        options = {"options": {"strings_to_formulas": False}}
        frame.to_excel(
            path, index=False, engine="xlsxwriter", engine_kwargs=options, startrow=2, startcol=1
        )
    else:
        (frame.to_parquet if path.suffix == ".parquet" else frame.to_csv)(path, index=False)
    return path


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_text_and_ids_are_carried_beside_the_numbers(tmp_path, name):
    table = read_table(save_frame(MIXED, tmp_path / name))
    assert_table(table, MIXED[["x", "open", "y"]], tuple(MIXED.name), ("x", "open", "y"))
    assert table.text == {
        key: tuple(map(str, MIXED[key])) for key in ("id", "region", "name", "zip")
    }
    assert read_table(
        tmp_path / name, columns="Y,4" if name != "t.xlsx" else "Y,5"
    ).column_names == ("y", "x")


def test_skipped_lines_are_reported(write):
    table = read_table(write("Spring\nn,x\na,5\nb,7\nTotal,12\n\nby us\n"))
    assert [part.split()[:2] for part in table.left_out] == [
        ["line", "1"],
        ["the", "notes"],
        ["the", "last"],
    ]


def test_a_parquet_column_of_vectors_is_a_matrix(tmp_path):
    values = np.random.default_rng(0).random((2, 5), np.float32)
    pd.DataFrame({"v": list(values)}, ROWS).to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    np.testing.assert_array_equal(table.values, values, strict=True)
    assert table.row_names == ROWS
    pd.DataFrame({"v": [[1.0], [2.0, 3.0]]}).to_parquet(tmp_path / "t.parquet")
    assert_refused(tmp_path / "t.parquet", "differ in length")


def test_a_sheet_is_named_only_among_several_with_numbers(tmp_path):
    def save(**sheets):
        with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
            for name, cells in sheets.items():
                pd.DataFrame({"a": cells}).to_excel(book, sheet_name=name, index=False)
        return tmp_path / "t.xlsx"

    assert_table(read_table(save(About=["words"], May=["1,5", 2.5])), [[1.5], [2.5]], None, ("a",))
    assert_refused(save(May=[1], June=[2]), "2 sheets.*--sheet May or --sheet June")
    assert read_table(tmp_path / "t.xlsx", sheet="june").values == [[2]]
    assert_refused(tmp_path / "t.xlsx", "no sheet 'July'", sheet="July")


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.xlsx", "t.parquet"])
def test_a_table_too_large_for_memory_is_refused_before_it_is_parsed(write, monkeypatch, name):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=2**26))
    text = b"1,1,1,1,1,1,1,1\n" * 2**20 + b'"'  # A parser would stop at this quote.
    path = write(gzip.compress(text, 1) if "gz" in name else text, name)
    if name == "t.xlsx":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/worksheets/sheet1.xml", 2 * text)
    elif name == "t.parquet":
        pd.DataFrame({"x": np.zeros(2**22, bool)}).to_parquet(path)
    with pytest.raises(MemoryError, match=f"Reading .*{name} needs"):
        read_table(path)


def test_other_formats_are_refused(write):
    assert_refused(write(b"MATLAB 7.3".ljust(124) + b"\x00\x02IM", "t.mat"), "7.3.*-v7")
    assert_refused(write(b"PK", "t.xlsx"), "not in .xlsx format")
    assert_refused(write(b"PAR1", "t.parquet"), "not in .parquet format")
    assert_refused(write(b"{}", "t.json"), "cannot read .json files; save the table as one of .csv")


def test_misplaced_options_are_refused(tmp_path, write):
    path = write("5,2\n")
    assert_refused(path, "--key", key="costs")
    assert_refused(save(tmp_path / "t.npy", costs=VALUES), "not for .npy files", header=True)
    with pytest.raises(ValueError, match="decimal"):
        read_table(path, decimal=";")
    with pytest.raises(TypeError, match="header must be True, False or None"):
        read_table(path, header=0)
