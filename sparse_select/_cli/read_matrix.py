"""`--costs` as a matrix: which rows and columns hold costs, and what a blank cell means."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array

from .._common.memory import require_memory
from .._common.text import listing, quote
from .._tables.headings import role_of, with_role, words_of
from .._tables.sheet import Sheet
from .._tables.workbook import as_text
from .columns import (
    check_square,
    left_out,
    name_column,
    named_columns,
    term_column,
    title,
    uncertain_text,
    users_table,
)
from .data import Choices, Data, Reading, quantities, suggestion
from .read_pairs import check_not_pairs

_GLOBE_ROLES = "latitude", "longitude"


def read_matrix(sheet: Sheet, choices: Choices) -> Data:
    # Each row of the file has its quantity in a column, and each column has its own in a row.
    of_rows, of_columns = choices.of_candidates, choices.of_targets
    if choices.transpose:
        of_rows, of_columns = of_columns, of_rows
    named = name_column(sheet, choices)
    names = None if named is None else sheet.cells(named)
    found = {keyword: _row_named(sheet, names, name) for keyword, name in of_columns.items()}
    in_rows = {keyword: row for keyword, row in found.items() if row is not None}
    in_columns = named_columns(sheet, of_rows)
    # Columns that are about the columns: a square table has the same places on both.
    shared = named_columns(sheet, {key: of_columns[key] for key in found.keys() - in_rows.keys()})
    taken = [*([] if named is None else [named]), *in_columns.values(), *shared.values()]
    columns = (
        sheet.find(choices.columns) if choices.columns else _cost_columns(sheet, taken, choices)
    )
    values = sheet.numbers(columns)
    headings = [sheet.headings[column] for column in columns] if any(sheet.headings) else None

    dropped = _rows_to_drop(sheet, names, values, {*in_rows.values()}, choices)
    rows, terms = np.delete(np.arange(len(values)), dropped), dict[str, Any]()
    for keyword, row in in_rows.items():
        is_valid = quantities(values) | (np.arange(len(values)) != row)[:, None]
        sheet.require(is_valid, columns, "write a number of at least 0 there")
        own = values[row].astype(float)
        terms[keyword] = list(map(as_text, own.tolist())) if keyword == "groups" else own
    dropped_names = tuple(names[row] for row in dropped if names and row not in in_rows.values())
    if dropped:
        values, names = values[rows], names and [names[row] for row in rows.tolist()]
    twins = _same_places(values.shape, names, headings)
    notes = [sheet.origin] if sheet.origin else []
    values = _completed(sheet, values, rows, columns, twins, choices, notes)
    if not names and twins is not None and not values.diagonal().any():
        names = headings
    for keyword, column in shared.items():
        if twins is None:
            axis = "rows are the candidates; add --transpose if they are the targets"
            axis = "rows are the targets" if choices.transpose else axis
            name = of_columns[keyword]
            raise sheet.error(f"{name!r} is a column, but must be a row: the file's {axis}")
        terms[keyword] = term_column(sheet, keyword, column, choices.as_is, rows[np.argsort(twins)])
    for keyword, column in in_columns.items():
        terms[keyword] = term_column(sheet, keyword, column, choices.as_is, rows)

    reading = Reading(
        file=sheet.path,
        form="matrix",
        shape=values.shape[::-1] if choices.transpose else values.shape,
        columns=list(map(sheet.title, columns)),
        name=title(sheet, named),
        left_out=left_out(sheet, [*columns, *taken])
        + [f"the row {name}" for name in dropped_names],
        notes=[
            f"each row of the file is a {'target' if choices.transpose else 'candidate'}",
            *notes,
        ],
    ).with_columns(of_rows | of_columns)
    if not choices.transpose:
        return Data(values, names, headings, terms, reading, None, dropped_names)
    table = partial(users_table, sheet, rows) if sheet.is_table else None
    return Data(values.T, headings, names, terms, reading, table, dropped_names)


def _row_named(sheet: Sheet, names: Sequence[str] | None, wanted: str) -> int | None:
    if not names:
        return None
    rows = [row for row, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if len(rows) > 1:
        raise sheet.error(f"several rows are named {wanted!r}; rename the others", rows[1])
    return rows[0] if rows else None


def _cost_columns(sheet: Sheet, taken: list[int], choices: Choices) -> list[int]:
    if choices.as_is or not sheet.is_table:
        return [column for column in sheet.numeric if column not in taken]
    check_not_pairs(sheet)
    columns = sheet.data_columns(taken)
    if not columns:
        raise sheet.error("no column of numbers is left for the costs; name them with --columns")
    roles = {column: role_of(sheet.headings[column]) for column in columns}
    headings = [sheet.headings[column] for column in columns[:20]]
    is_globe = with_role(headings, "latitude") and with_role(headings, "longitude")
    if (is_globe and len(columns) < 6) or (len(columns) == 2 and {*roles.values()} == {"x", "y"}):
        raise sheet.error("its headings are coordinates; pass it as --points, or pass --as-is")
    corner = sheet.headings[min(sheet.texts, default=0)]
    if choices.transpose is None and role_of(corner) == "target":
        raise sheet.error(
            f"rows are taken as candidates, but {quote(corner)} sounds like targets; "
            "pass --transpose if they are, or else --no-transpose"
        )

    # Alone, "Long Beach" is a place and no longitude.
    doubtful = [
        column
        for column, role in roles.items()
        if role in ("total", "weight", "penalty", "id") or (is_globe and role in _GLOBE_ROLES)
    ]
    doubtful += [column for column in uncertain_text(sheet, columns[0]) if column not in taken]
    if not doubtful and _is_sum_of_the_others(sheet.numbers(columns)[:1000].T):
        doubtful = columns[-1:]
    if doubtful:
        sure = [column for column in columns if column not in doubtful]
        use = _option_for(sheet.headings[doubtful[0]])
        hint = f" (and --{use} {sheet.option(doubtful[:1])} to use it)" if use else ""
        leave = f"--columns {sheet.option(sure)} to leave that out{hint}, or " if sure else ""
        raise sheet.error(
            f"{listing(map(sheet.title, doubtful))} may not hold costs; pass {leave}"
            f"--columns {sheet.option(sorted({*columns, *doubtful}))} to keep it"
        )
    return columns


def _option_for(heading: str) -> str | None:
    role = role_of(heading)
    if role == "penalty" and "capacity" in words_of(heading):
        return "capacity"
    return role if role in ("weight", "penalty") else None


def _is_sum_of_the_others(values: Array) -> bool:
    """Whether the last row is."""
    if min(values.shape) < 3 or not (np.isfinite(values[-1]).all() and values[-1].all()):
        return False
    with np.errstate(invalid="ignore"):
        return bool(np.allclose(values[-1], values[:-1].sum(axis=0), rtol=1e-3, atol=0))


def _rows_to_drop(
    sheet: Sheet,
    names: Sequence[str] | None,
    values: Array,
    quantity_rows: set[int],
    choices: Choices,
) -> list[int]:
    """The rows that options name, and those of totals and the like that are excluded."""
    dropped = sorted(quantity_rows)
    if not names or choices.as_is:
        return dropped
    excluded = {name.casefold() for name in choices.exclude}
    # Such rows stand at the top or the bottom of a table.
    for row in sorted({*range(len(names))[:20], *range(len(names))[-20:]} - quantity_rows):
        role = role_of(names[row])
        is_total = row == len(names) - 1 and _is_sum_of_the_others(values[:, :1000])
        if is_total or role in ("total", "weight", "penalty"):
            if names[row].casefold() not in excluded:
                option = _option_for(names[row])
                use = f"{suggestion(option, names[row])} to use it, " if option else ""
                raise sheet.error(
                    f"the row {quote(names[row])} may not hold costs; pass {use}"
                    f"{suggestion('exclude', names[row])} to leave it out, or --as-is to keep it",
                    row,
                )
            dropped.append(row)
    return sorted(dropped)


def _same_places(
    shape: tuple[int, ...], names: Sequence[str] | None, headings: Sequence[str] | None
) -> Array | None:
    """Each row's own column, if the rows and the columns can be the same places."""
    if shape[0] != shape[1]:
        return None
    if not (names and headings) or list(names) == list(headings):
        return np.arange(shape[0])
    places = {heading.casefold(): place for place, heading in enumerate(headings)}
    twins = np.array([places.get(name.casefold(), -1) for name in names])
    if np.array_equal(np.sort(twins), np.arange(shape[0])):
        return twins
    is_numbered = all(heading.removeprefix("V").isdecimal() for heading in headings)  # pandas, R
    return np.arange(shape[0]) if is_numbered else None


def _completed(
    sheet: Sheet,
    values: Array,
    rows: Array,
    columns: list[int],
    twins: Array | None,
    choices: Choices,
    notes: list[str],
) -> Array:
    """The costs, with a blank diagonal or triangle filled in, and similarities made costs."""
    has_blanks = sheet.is_table and np.isnan(values.min())
    if twins is None and choices.same_places and len(rows) == len(columns):
        twins = np.arange(len(rows))
    if twins is not None and (has_blanks or choices.symmetric):
        require_memory(3 * 8 * values.size, "Completing the matrix")
        square = values[:, twins].astype(float)
        if np.isnan(square.diagonal()).all():
            np.fill_diagonal(square, np.nanmax(square) if choices.similarities else 0)
            notes.append("the blank diagonal is 0")
        square = _mirrored(sheet, square, choices.symmetric, notes)
        values = square[:, np.argsort(twins)]
    elif choices.symmetric:
        raise sheet.error("--symmetric needs the same places on the rows and the columns")
    if has_blanks:
        is_valid = np.ones((len(sheet.values), len(columns)), bool)
        is_valid[rows] = ~np.isnan(values)
        fix = (
            "write a cost there, or inf for a forbidden pair, or choose the columns with --columns"
        )
        sheet.require(is_valid, columns, fix)
    if choices.similarities:
        notes.append(f"each cost is {values.max():g} minus the similarity")
        return float(values.max()) - values
    if not choices.as_is:
        check_square(sheet, values)
    return values


def _mirrored(sheet: Sheet, square: Array, is_symmetric: bool, notes: list[str]) -> Array:
    """Fill a blank triangle from the other one; with `is_symmetric`, also one of zeros."""
    is_absent = np.isnan(square) | (is_symmetric & (square == 0))
    upper = np.triu(np.ones(square.shape, bool), 1)
    for side in upper, upper.T:
        if is_absent[side].all():
            notes.append("one triangle is given, and holds both ways")
            return np.where(side, square.T, square)
    if is_symmetric:
        square = np.where(np.isnan(square), square.T, square)
        if not np.array_equal(square, square.T, equal_nan=True):
            raise sheet.error("--symmetric is given, but the two triangles differ; leave it out")
    return square
