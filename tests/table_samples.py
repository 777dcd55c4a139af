"""What the tests of file readers share."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from sparse_select import read_table

VALUES = np.array([[1.5, 2250.25, -3], [4, 0.125, np.inf]])
ROWS = ("a", "b")
COLUMNS = ("x", "y", "z")


def assert_table(table, values, row_names=None, column_names=None):
    np.testing.assert_array_equal(table.values, np.asarray(values, dtype=float), strict=True)
    assert (table.row_names, table.column_names) == (row_names, column_names)


def assert_refused(path, message, **options):
    with pytest.raises(ValueError, match=message) as caught:
        read_table(path, **options)
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)


def save(path, **arrays):
    with path.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, *arrays.values())
        elif path.suffix.lower() == ".npz":
            np.savez_compressed(file, **arrays)
        else:
            scipy.io.savemat(file, arrays)
    return path
