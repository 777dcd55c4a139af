"""Tables in files. Libraries parse them, and this package decides what each column holds."""

from .read import read_table
from .table import Table

__all__ = ["Table", "read_table"]
