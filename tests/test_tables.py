import dataclasses
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from sparse_select._tables import read_table

VALUES = np.array([[1.5, 2250.25, -3], [4, 0.125, np.inf]])
ROWS = ("a", "b")
COLUMNS = ("x", "y", "z")


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def assert_table(table, values, row_names=None, column_names=None):
    np.testing.assert_array_equal(table.values, np.asarray(values, dtype=float), strict=True)
    assert (table.row_names, table.column_names) == (row_names, column_names)


def assert_refused(path, message, **options):
    with pytest.raises(ValueError, match=message) as caught:
        read_table(path, **options)
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)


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
        ('"a;\n""é""",1.5,2250.25,-3\n"#b,",4,0.125,inf\n', ('a; "é"', "#b,"), None),
        ("NA,1.5,2250.25,-3\nZA,4,0.125,inf\n", ("NA", "ZA"), None),
        ("2024-01-31,1.5,2250.25,-3\n01.jpg,4,0.125,inf\n", ("2024-01-31", "01.jpg"), None),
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
        ("site,2019,2020,2021\na,5,3,4\n", "line 1: '2019", {"header": True}, [[5, 3, 4]]),
        ("site,10,20,50\na,.5,3,4\n", "line 1: '10", {"header": True}, [[0.5, 3, 4]]),
        ("site,2020,2010\na,5,3\n", "line 1: '2020", {"header": True}, [[5, 3]]),
        ('"7","3"\n5,4\n', "line 1: '3' is in quotes", {"header": True}, [[5, 4]]),
        ("name,7,3\na,5,4\n", "line 1: 'name'", {"header": True}, [[5, 4]]),
        (",7,3\n9,5,4\n", "line 1: the empty first cell", {"header": True}, [[5, 4]]),
        ("n,x\n1,9\n2,4\n3,7\n", "line 2: '1'.*ids.*--names", {"names": True}, [[9], [4], [7]]),
        ("11,.5\n25,4\n31,7\n", "line 1: '11'.*ids", {"names": True}, [[0.5], [4], [7]]),
        ("id,x\n2.5,9\n", "line 2: '2.5'.*under 'id'", {"names": False}, [[2.5, 9]]),
        ("a,5\nb,6\n7,8\n", "line 3: '7'.*among names", {"names": True}, [[5], [6], [8]]),
        ("x,y\n7,8,9\n", "line 2: '7'.*one cell short", {"names": True}, [[8, 9]]),
        ("x;y\n1,234;5\n", "line 2: .*'1,234'.*--decimal", {"decimal": ","}, [[1.234, 5]]),
        ("x;y\n1,234;5\n", "line 2: .*thousands", {"decimal": "."}, [[1234, 5]]),
        ("1.234;5\n", "line 1: .*'1.234'", {"decimal": "."}, [[1.234, 5]]),
        ("1.200\t3.400\n560\t7\n", "line 1: .*'1.200'", {"decimal": ","}, [[1200, 3400], [560, 7]]),
        ("2,5;1.234\n", "line 1: '1.234' in column 2", {"decimal": ","}, [[2.5, 1234]]),
        ("cost\n1,5\n2,5\n", "line 2: '1'", {"decimal": ","}, [[1.5], [2.5]]),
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
        ("1O,2,9\n4,5,6\n", "line 1: '1O' in column 1"),
        (",1,2\n3,4,5\n", "line 1: the empty first cell"),
        ("x,y\nNA,2\n4,5\n", "line 2: 'NA' in column 1"),
        ("x,y\n,2\n4,5\n", "line 2: '' in column 1"),
        ("x,y\n$5,2\n$6,5\n", r"line 2: '\$5' in column 1"),
        ("x,y\nTrue,2\nFalse,5\n", "line 2: 'True' in column 1"),
        ("5,2\n4x,5\n", "line 2: '4x' in column 1 is not a number.*--names"),
        ('"a\nb",5,2\n\nc,4,NA\nd,1,1\n', "line 4: 'NA' in column 3 is not a number"),
        ("x,y\n5,red\n", "line 2: 'red' in column 2.*can hold text"),
        ("5,2,9\n4,,6\n", "line 2: column 2 is empty.*inf"),
        ("5,2,\n4,5,6\n", "line 1: column 3 is empty"),
        ("5,2\n,\n4,5\n", "line 2: every cell is empty"),
        ("5,2,9\n4,5\n", "line 2: '4, 5' has 2 cells, but the table has 3"),
        ("a,5\nb,4\nc,5,6\n", "line 3: .* has 3 cells, but the table has 2"),
        ("site,x,\na,5,6\n", "line 1: the header names 2 columns, but line 2 has 3"),
        ("1,5;2\n3;4.5\n", "line 2: '4.5' in column 2 does not fit the decimal mark"),
        ('a,5\n"b,4\nc,3\n', "line 2: a quote"),
        ("Costs,,\nx,y,z\n5,2,9\n", "line 1: 'Costs' looks like a title"),
        ("# Exported today\n# by hand\nx,y,z\n5,2,9\n", "line 1: 'Exported today' .* a title"),
        ("a,5\nb,4\nTotal,9\n", "line 3: 'Total' looks like a row of totals"),
        ("x,y\n", "line 1: 'x, y' is a header with no rows"),
        ("\n,,\n", "only blank lines"),
        ("é,5\n".encode("cp1252"), "not UTF-8.*0xe9"),
        (b"a,5\n" * 5000 + b"\xe9,5\n", "not UTF-8.*0xe9"),
        ("5,2\n".encode("utf-16"), "not UTF-8"),
        ("5,2\n".encode("utf-16-le"), "not UTF-8"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_faulty_text_is_refused_with_its_place(write, text, message):
    assert_refused(write(text), message)


def test_text_needs_little_more_memory_than_its_values(write):
    values = np.random.default_rng(0).random((400, 400))
    path = write(pd.DataFrame(values).to_csv())
    bare = {"delimiter": ",", "skiprows": 1}
    peaks = []
    # NumPy's versions differ in how they trace a growing array, so its own reader is the yardstick.
    for read in lambda: np.loadtxt(path, **bare), lambda: read_table(path):
        tracemalloc.start()
        try:
            table = read()
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    np.testing.assert_array_equal(table.values, values)
    assert peaks[1] < peaks[0] + 0.4 * values.nbytes


def save(path, **arrays):
    with path.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, *arrays.values())
        elif path.suffix.lower() == ".npz":
            np.savez_compressed(file, **arrays)
        else:
            scipy.io.savemat(file, arrays)
    return path


@pytest.mark.parametrize("name", ["t.npy", "t.npz", "t.mat", "T.NPY", "T.Mat"])
@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.bool_])
def test_arrays_keep_their_dtype(tmp_path, name, dtype):
    values = np.arange(6).reshape(2, 3).astype(dtype)
    table = read_table(save(tmp_path / name, costs=values))
    np.testing.assert_array_equal(table.values, values, strict=True)
    assert table.row_names is table.column_names is None


def test_npy_is_mapped_and_the_table_is_frozen(tmp_path):
    table = read_table(save(tmp_path / "t.npy", costs=VALUES))
    assert isinstance(table.values, np.memmap)
    assert not table.values.flags.writeable
    assert repr(table) == "Table(2 x 3, float64)"
    with pytest.raises(dataclasses.FrozenInstanceError):
        table.row_names = ROWS


@pytest.mark.parametrize("name", ["t.npz", "t.mat"])
def test_key_is_needed_only_among_several_matrices(tmp_path, name):
    path = save(tmp_path / name, k=3, note="hello", costs=VALUES)
    assert_table(read_table(path), VALUES)
    save(path, costs=VALUES, other=VALUES.T)
    assert_table(read_table(path, key="other"), VALUES.T)
    assert_refused(path, r"2 numeric matrices.*--key.*'costs' \(2, 3\), 'other' \(3, 2\)")
    assert_refused(path, "no array 'cost'.*'costs'", key="cost")


@pytest.mark.parametrize("name", ["t.npy", "t.npz", "t.mat"])
@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[1, "a"]], dtype=object), "holds object values"),
        (np.ones((2, 2), dtype=complex), "holds complex128 values"),
        (np.ones((2, 3, 4)), r"shape \(2, 3, 4\), but a table is 2-D"),
        (np.ones((0, 3)), "it is empty"),
    ],
)
def test_unusable_arrays_are_refused(tmp_path, name, array, message):
    assert_refused(save(tmp_path / name, costs=array), message)


@pytest.mark.parametrize("name", ["t.npy", "t.npz", "t.mat"])
@pytest.mark.parametrize("length", [0, 5, 100, -9])
def test_truncated_files_are_refused(tmp_path, write, name, length):
    whole = save(tmp_path / name, costs=VALUES).read_bytes()
    assert_refused(write(whole[:length], name), "truncated" if length else "empty")


def test_sparse_matrices_are_refused(tmp_path):
    matrix = scipy.sparse.dia_array(np.eye(3))
    scipy.sparse.save_npz(tmp_path / "t.npz", matrix)
    assert_refused(tmp_path / "t.npz", "sparse matrix.*load_npz")
    assert_refused(save(tmp_path / "t.mat", costs=matrix), "'costs' is a sparse matrix")


def test_other_formats_are_refused(write):
    assert_refused(write(b"MATLAB 7.3".ljust(124) + b"\x00\x02IM", "t.mat"), "7.3.*-v7")
    assert_refused(write(b"PK", "t.xlsx"), "cannot read .xlsx files; save the table as .csv")


def test_misplaced_options_are_refused(tmp_path, write):
    path = write("5,2\n")
    assert_refused(path, "--key", key="costs")
    assert_refused(save(tmp_path / "t.npy", costs=VALUES), "for text files", header=True)
    with pytest.raises(ValueError, match="decimal"):
        read_table(path, decimal=";")
    with pytest.raises(TypeError, match="header must be True, False or None"):
        read_table(path, header=0)
