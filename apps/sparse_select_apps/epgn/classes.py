"""Classes given by a table of attributes, or by descriptions."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

import sparse_select as ss

from ..common.encoders import Identity, TextEncoder
from ..common.images import canonical
from ..common.storage import reading

TEXT_ENCODER = "sentence-transformers/all-mpnet-base-v2"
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
    if Path(path).suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise ValueError(f"{path} must be a CSV or TSV table whose first column names the classes")
    return ss.read_table(path, names=True, **layout)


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
    """A CSV or TSV file with the columns class and description. A class may have many lines."""
    with reading(path, "UTF-8 text"):
        text = re.sub(r"\Asep=.$", "", path.read_text(encoding="utf-8-sig"), flags=re.MULTILINE)
    for separator in ",;\t":
        reader = csv.reader(
            io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True
        )
        rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
        try:
            header = [cell.lower() for cell in next(rows, [])]
        except csv.Error:
            continue
        if _NAME_HEADINGS & {*header} and _TEXT_HEADINGS & {*header}:
            break
    else:
        raise ValueError(f"the first line of {path} must name the columns: class,description")
    name, description = (
        min(header.index(one) for one in own & {*header})
        for own in (_NAME_HEADINGS, _TEXT_HEADINGS)
    )
    texts: dict[str, list[str]] = {}
    with reading(path, "descriptions"):
        for row in rows:
            if any(row[len(header) :]) or any(
                c and not h for c, h in zip(row, header, strict=False)
            ):
                raise ValueError(
                    f"line {reader.line_num} has too many cells; quote its description"
                )
            if len(row) <= max(name, description) or not (row[name] and row[description]):
                raise ValueError(f"line {reader.line_num} lacks a class or a description")
            texts.setdefault(canonical(row[name]), []).append(row[description])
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
