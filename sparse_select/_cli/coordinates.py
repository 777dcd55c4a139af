"""Which columns of a table are coordinates, and under which metric."""

from bisect import bisect_left
from functools import partial
from typing import NamedTuple

import numpy as np

from sparse_select_kernels.records import Array

from .._api import suspects
from .._common.text import listing
from .._metrics.coordinates import LARGEST_DEGREES
from .._tables.headings import role_of, with_role
from .._tables.sheet import Sheet
from .columns import (
    one_column,
    uncertain_text,
)
from .data import Choices

_NO_COORDINATES = "id", "name", "weight", "total", "penalty"
AXES = "x", "y", "z", "latitude", "longitude"
_LEAST_DEGREES = 10  # Plane coordinates tend to start near 0, and those of a region do not.
_DOMINANT = 100  # A column with so many times the others' spread decides every distance alone.


class Places(NamedTuple):
    columns: list[int]
    values: Array
    metric: str


def places_in(sheet: Sheet, choices: Choices, taken: list[int]) -> Places:
    metric = choices.metric
    if not choices.as_is:
        sheet.check_no_total()
    if choices.lat and choices.lon:
        columns = [one_column(sheet, choices.lat), one_column(sheet, choices.lon)]
        metric = metric or "great_circle"
    else:
        among = sheet.find(choices.columns) if choices.columns else None
        if globe := _globe_columns(sheet, among, taken, choices):
            columns, metric = globe, metric or "great_circle"
        else:
            columns = among or _plain_columns(sheet, taken, choices)
    if len(set(columns)) < len(columns):
        raise sheet.error("a column is named twice among the coordinates")
    values = sheet.numbers(columns)
    if not np.isfinite([values.min(), values.max()]).all():
        fix = "write a finite number there, or choose the coordinates with --columns"
        sheet.require(np.isfinite(values), columns, fix)
    if not (metric or choices.as_is) and sheet.is_table:
        _check_not_degrees(sheet, columns, values[:1000])
    if metric == "great_circle":
        values = _degrees(sheet, columns, values, choices.radians)
    elif choices.radians is not None:
        raise sheet.error("--radians and --degrees need a latitude and a longitude")
    return Places(columns, values, metric or "euclidean")


def _globe_columns(
    sheet: Sheet, among: list[int] | None, taken: list[int], choices: Choices
) -> list[int] | None:
    """The latitude and the longitude, if the headings name them."""
    if (among and len(among) != 2) or not any(sheet.headings):
        return None
    pool = among or [column for column in range(len(sheet.headings)) if column not in taken]
    roles = [("latitude", "longitude"), *[("y", "x")] * (choices.metric == "great_circle")]
    for pair in roles:
        headings = [sheet.headings[column] for column in pool]
        north, east = ([pool[place] for place in with_role(headings, role)] for role in pair)
        if len(north) == len(east) == 1:
            return north + east
        if north and east:
            options = " or ".join(map(partial(_lat_lon, sheet), north, east))
            raise sheet.error(f"several columns are latitudes or longitudes; pass {options}")
    return None


def _lat_lon(sheet: Sheet, north: int, east: int) -> str:
    return f"--lat {sheet.option([north])} --lon {sheet.option([east])}"


def _plain_columns(sheet: Sheet, taken: list[int], choices: Choices) -> list[int]:
    """Every column of numbers, unless its heading or its values say that it is something else."""
    if choices.as_is:
        return [column for column in sheet.numeric if column not in taken]
    for column in [*sheet.texts, *sheet.numeric[:20]]:
        if role_of(sheet.headings[column]) == "position":
            raise sheet.error(
                f"{sheet.title(column)} seems to hold whole positions; split it into one column "
                "for each coordinate, or name the coordinates with --columns"
            )
    columns = [column for column in sheet.data_columns(taken) if not _is_empty(sheet, column)]
    # A coordinate that reads as text is a fault to name, not a column to leave out.
    text_axes = [
        c for c in sheet.texts if c not in taken and role_of(sheet.headings[c]) in ("x", "y")
    ]
    columns = sorted(columns + text_axes)
    if not columns:
        raise sheet.error(
            "no column of numbers is left for the coordinates; name them with --columns"
        )
    if suspects.is_distances(sheet.numbers(columns)):
        raise sheet.error(
            "the table is square with a zero diagonal, like a matrix of distances; "
            "pass it as --costs, or pass --as-is if its rows are points"
        )
    roles = {column: role_of(sheet.headings[column]) for column in columns}
    _check_not_globe(sheet, roles)
    if {"x", "y"} <= set(roles.values()):
        sure = [column for column in columns if roles[column] in ("x", "y", "z")]
        doubtful = [c for c in columns if roles[c] not in ("x", "y", "z", *_NO_COORDINATES)]
    else:
        doubtful = _doubtful_columns(sheet, roles, taken)
        sure = [column for column in columns if column not in doubtful]
    if doubtful and sure:
        weight = next((c for c in doubtful if c in roles and roles[c] in ("weight", None)), None)
        hint = ""
        if weight is not None and "weights" not in choices.of_targets:
            hint = f" (and --weight {sheet.option([weight])} if that is a weight)"
        every = sheet.option(sorted(sure + doubtful))
        raise sheet.error(
            f"{listing(map(sheet.title, doubtful))} may or may not be among the coordinates; pass "
            f"--columns {sheet.option(sure)}{hint}, or --columns {every}"
        )
    return sure or columns


def _is_empty(sheet: Sheet, column: int) -> bool:
    """Whether the column has no number at all, like one for remarks."""
    place = bisect_left(sheet.numeric, column)
    if not np.isnan(sheet.values[0, place]) or not np.isnan(sheet.values[:, place]).all():
        return False
    return (
        not any(cell[:1].isdigit() for cell in sheet.cells(column)[:1000])
        if sheet.records
        else True
    )


def _check_not_globe(sheet: Sheet, roles: dict[int, str | None]) -> None:
    """Ask about a lone angle, and about Breite and Länge, which also mean width and length."""
    words = {column: sheet.headings[column].lower() for column in roles}
    north = [column for column, word in words.items() if word in ("breite", "lat", "latitude")]
    east = [
        column for column, word in words.items() if word in ("länge", "laenge", "lon", "longitude")
    ]
    if (north or east) and len(roles) > 1:
        found = (north or east)[0]
        other = (east if north else []) or [column for column in roles if column != found]
        pair = (found, other[0]) if north else (other[0], found)
        raise sheet.error(
            f"{sheet.title(found)} could be an angle on the globe; pass {_lat_lon(sheet, *pair)} "
            f"if so, or else --columns {sheet.option(list(roles))}"
        )


def _doubtful_columns(sheet: Sheet, roles: dict[int, str | None], taken: list[int]) -> list[int]:
    columns = list(roles)
    vectors = [column for column in columns if sheet.headings[column].endswith("[0]")]
    if vectors and sheet.frame is not None:
        vector = set(sheet.find(sheet.headings[vectors[0]].removesuffix("[0]")))
        return [column for column in columns if column not in vector]
    sample = sheet.numbers(columns)[:1000].astype(float)
    sample = np.nan_to_num(sample, posinf=0, neginf=0)
    is_whole, spreads = ~(sample % 1).any(axis=0), np.ptp(sample, axis=0)
    is_count = is_whole & (spreads > _DOMINANT * spreads[~is_whole].sum()) & ((~is_whole).sum() > 1)
    is_row_number = (np.diff(sample, axis=0) == 1).all(axis=0) & (len(sample) > 7)
    doubtful = [
        column
        for place, (column, role) in enumerate(roles.items())
        if role in _NO_COORDINATES
        or (role in ("item", "target") and is_whole[place])
        or (sheet.is_table and (is_count[place] or (is_row_number[place] and place)))
    ]
    return sorted(
        doubtful
        + [column for column in uncertain_text(sheet, len(sheet.headings)) if column not in taken]
    )


def _check_not_degrees(sheet: Sheet, columns: list[int], values: Array) -> None:
    """Ask about two columns that have the range and the digits of degrees, as GIS exports have."""
    if len(columns) != 2:
        return
    sizes = np.abs(values)
    has_digits = (values == values.round(8)).all() and np.mean(values != values.round(2)) > 0.5
    if role_of(sheet.headings[columns[0]]) == "x" or sizes[:, 0].max() > LARGEST_DEGREES[0]:
        columns, sizes = columns[::-1], sizes[:, ::-1]
    if has_digits and (sizes <= [90, 180]).all() and sizes.min(axis=0).max() > _LEAST_DEGREES:
        raise sheet.error(
            f"the coordinates could be degrees; pass {_lat_lon(sheet, *columns)} (or the other "
            "way round) if they are, or else --metric euclidean"
        )


def _degrees(sheet: Sheet, columns: list[int], values: Array, radians: bool | None) -> Array:
    if len(columns) != 2:
        raise sheet.error("great_circle needs two coordinates; name them with --lat COL --lon COL")
    # As degrees, these would all be in the sea off West Africa.
    if radians is None and (np.abs(values) <= [np.pi / 2, 2 * np.pi]).all():
        raise sheet.error("the angles are small enough to be radians; pass --radians or --degrees")
    values = np.degrees(values) if radians else values
    fix = (
        "a latitude is within 90 degrees of 0 and a longitude within 360; correct it, or pass "
        f"{_lat_lon(sheet, *columns[::-1])} if they are swapped, or --metric euclidean for a plane"
    )
    sheet.require(np.abs(values) <= LARGEST_DEGREES, columns, fix)
    return values
