"""Bring slices into the layout that a kernel needs, on either back end."""

from collections.abc import Callable
from typing import Any

from .records import Array, read_only


def through_rows(project: Callable[..., None], x: Array, out: Array, *arguments: Any) -> None:
    """Project along the middle axis, by way of a copy in which each slice is contiguous."""
    outer, length, inner = x.shape
    rows = x.transpose(0, 2, 1).copy().reshape(-1, length, 1)
    project(read_only(rows), rows, *arguments)
    out[...] = rows.reshape(outer, inner, length).transpose(0, 2, 1)
