"""Matrices in NumPy and MATLAB files."""

import dataclasses

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from table_samples import ROWS, VALUES, assert_refused, assert_table, save

from sparse_select import read_table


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


def test_a_matlab_object_does_not_hide_the_matrix_beside_it(tmp_path):
    def element(kind, data):
        return np.array([kind, len(data)], "<u4").tobytes() + data.ljust(
            -(-len(data) // 8) * 8, b"\0"
        )

    flags = element(6, np.array([17, 0], "<u4").tobytes())  # 17 is the class of opaque objects.
    names = b"".join(element(1, name) for name in (b"note", b"MCOS", b"string"))
    path = save(tmp_path / "t.mat", costs=VALUES)
    path.write_bytes(path.read_bytes() + element(14, flags + names + element(14, b"")))
    assert_table(read_table(path), VALUES)
