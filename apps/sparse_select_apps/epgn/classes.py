"""Classes given by a table of attributes, or by descriptions."""

import os
import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

import sparse_select as ss

from ..common.encoders import Identity, TextEncoder
from ..common.images import canonical

TEXT_ENCODER = "sentence-transformers/all-mpnet-base-v2"
_BLANK = -np.inf
_NAME_HEADINGS, _TEXT_HEADINGS = {"class", "name", "label"}, {"description", "text"}

Attributes = ss.Table | str | os.PathLike[str]
Descriptions = Mapping[str, str | Sequence[str]] | str | os.PathLike[str]


class Classes(NamedTuple):
    names: list[str]
    vectors: np.ndarray
    attribute_names: list[str] | None = None
    text_encoder: Identity | None = None


def described_classes(
    attributes: Attributes | None,
    descriptions: Descriptions | None,
    text_encoder: str,
    device: torch.device,
) -> Classes:
    if attributes is not None and descriptions is None:
        return _from_table(attributes)
    if descriptions is not None and attributes is None:
        return _from_texts(descriptions, text_encoder, device)
    raise ValueError("give either attributes or descriptions")


def read_attributes(path: str | os.PathLike[str], **layout: Any) -> ss.Table:
    if Path(path).suffix.lower() in (".npy", ".npz", ".mat"):
        raise ValueError(f"{path} must be a table whose first column names the classes")
    table = ss.read_table(path, names=True, blank=_BLANK, **layout)
    named = next((key for key in table.text if key.lower() in _NAME_HEADINGS), None)
    if named is not None and named != next(iter(table.text)):  # The classes are in a later column.
        table = ss.read_table(path, blank=_BLANK, **layout)
        table = replace(table, row_names=table.text[named])
    if not table.values.size:
        raise ValueError(f"{path} has no columns of numbers; for texts, pass it as descriptions")
    if others := [key for key, cells in table.text.items() if cells != table.row_names]:
        warnings.warn(f"{path}: these columns are no attributes: {others}", stacklevel=2)
    # A blank is 0 among ticks, among shares where 0 is never written, or where blanks are usual.
    values, is_blank = table.values, table.values == _BLANK
    are_ticks = np.isin(values, [_BLANK, 0, 1]).all(axis=0)
    are_shares = (values.max(axis=0) <= 1) & (values != 0).all()
    is_gap = is_blank & ~(are_ticks | are_shares | (is_blank.any(axis=0).mean() > 0.5))
    for row, column in np.argwhere(is_gap)[:1]:
        heading = table.column_names[column] if table.column_names else column + 1
        name = (table.row_names or ())[row]
        raise ValueError(
            f"{path}: the attribute {heading!r} of {name!r} is empty; write a number there"
        )
    return replace(table, values=np.where(is_blank, 0, table.values))


def spelt_as_in(known: Sequence[str], names: Iterable[str]) -> list[str]:
    """Each name, or the only one of `known` that differs from it just in letter case."""
    alike: dict[str, list[str]] = {}
    for name in known:
        alike.setdefault(name.casefold(), []).append(name)
    return [same[0] if len(same := alike.get(name.casefold(), [])) == 1 else name for name in names]


def _from_table(source: Attributes) -> Classes:
    table = source if isinstance(source, ss.Table) else read_attributes(source)
    if table.row_names is None:
        raise ValueError("the rows of the attributes need their classes' names")
    names = list(map(canonical, table.row_names))
    columns = table.column_names and list(map(canonical, table.column_names))
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"the attributes have two rows for the class {twice!r}")
    for name, row in zip(names, table.values, strict=True):
        if not (np.isfinite(row).all() and row.any()):
            raise ValueError(f"the attributes of {name!r} must be finite, and not all zero")
    return Classes(names, np.asarray(table.values), columns or None)


def read_descriptions(path: Path) -> dict[str, list[str]]:
    """A table with the columns class and description. A class may have many lines."""
    table = ss.read_table(path, header=True, blank=_BLANK)
    columns = {heading.lower(): cells for heading, cells in table.text.items()}
    for heading, values in zip(table.column_names or (), table.values.T, strict=True):
        columns[heading.lower()] = tuple(
            "" if value == _BLANK else f"{value:.15g}" for value in values
        )
    names, descriptions = (
        next((cells for heading, cells in columns.items() if heading in wanted), None)
        for wanted in (_NAME_HEADINGS, _TEXT_HEADINGS)
    )
    if names is None or descriptions is None:
        raise ValueError(f"the first line of {path} must name the columns: class,description")
    texts: dict[str, list[str]] = {}
    for row, (name, description) in enumerate(zip(names, descriptions, strict=True), start=1):
        if not (name and description):
            raise ValueError(f"{path}: row {row} below the header lacks a class or a description")
        texts.setdefault(canonical(name), []).append(description)
    _check_spellings(path, texts)
    return texts


def _check_spellings(path: Path, names: Iterable[str]) -> None:
    """A class has several lines, so a slip in one would make a second class."""
    first: dict[str, str] = {}
    for name in names:
        loose = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if first.setdefault(loose, name) != name:
            raise ValueError(f"{path} has both {first[loose]!r} and {name!r}; are they one class?")


def _from_texts(source: Descriptions, name: str, device: torch.device) -> Classes:
    given = source if isinstance(source, Mapping) else read_descriptions(Path(source))
    texts = {key: [own] if isinstance(own, str) else list(own) for key, own in given.items()}
    if not texts or not all(texts.values()):
        raise ValueError("descriptions needs a class, and a text for each class")
    encoder = TextEncoder(name, device)
    vectors = functional.normalize(encoder.encode([text for own in texts.values() for text in own]))
    means = [own.mean(0) for own in vectors.split(list(map(len, texts.values())))]
    return Classes(list(map(canonical, texts)), torch.stack(means).numpy(), None, encoder.identity)
