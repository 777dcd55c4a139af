"""Tables of numbers, read from array files and delimited text."""

from sparse_select._tables.read import read_table
from sparse_select._tables.table import Table

__all__ = ["Table", "read_table"]
