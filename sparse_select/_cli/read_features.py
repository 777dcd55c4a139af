"""`--points` that are a sparse matrix, or a mixed table under Gower's distance."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._points import Points
from .._tables.arrays import read_sparse
from .._tables.headings import role_of
from .._tables.sheet import Sheet
from .._tables.table import TableError
from .columns import left_out, name_column, named_columns, names_in, term_column, title, users_table
from .data import Choices, Data, Reading

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "<na>", "?"}


def read_sparse_points(path: str, sites: str | None, choices: Choices) -> Data | None:
    """None unless the file holds a sparse matrix."""
    try:
        if (targets := read_sparse(Path(path))) is None:
            return None
        candidates = read_sparse(Path(sites)) if sites else targets
    except TableError as error:
        raise ValueError(f"{path}: {error}") from None
    if candidates is None:
        raise ValueError(f"{sites}: the points are sparse, so the candidates must be too")
    if choices.columns or choices.name or choices.of_targets or choices.of_candidates:
        raise ValueError(f"{path}: a sparse matrix has no named columns, so no option can name one")
    points = Points(candidates, targets, choices.metric, choices.metric_params)
    features = [f"{targets.shape[1]:,} sparse features"]
    reading = Reading(path, "points", points.shape, features, str(points.metric), candidates=sites)
    return Data(points, reading=reading)


def read_mixed(sheet: Sheet, sites: Sheet | None, choices: Choices) -> Data:
    """Every column counts, other than names, ids and those that options name."""
    if not choices.as_is:
        sheet.check_no_total()
    wanted = [(sheet, *pair) for pair in named_columns(sheet, choices.of_targets).items()]
    own = sites or sheet
    wanted += [(own, *pair) for pair in named_columns(own, choices.of_candidates).items()]
    named, site_named = _name_column(sheet, choices), _name_column(own, choices)
    taken = [named, *(column for table, _, column in wanted if table is sheet)]
    columns = [
        column
        for column in sorted([*sheet.numeric, *sheet.texts])
        if column not in taken and (choices.as_is or role_of(sheet.headings[column]) != "id")
    ]
    columns = sheet.find(choices.columns) if choices.columns else columns
    if not columns:
        raise sheet.error("no column is left to compare the rows by; name them with --columns")
    titles = list(map(sheet.title, columns))
    candidates = targets = _frame(sheet, columns, titles, choices.as_is)
    if sites:
        found = [sites.find(sheet.headings[column] or str(column + 1))[0] for column in columns]
        candidates = _frame(sites, found, titles, choices.as_is)
    points = Points(candidates, targets, "gower", choices.metric_params)
    categories = ", ".join(points.metric_params["categorical"])
    reading = Reading(
        file=sheet.path,
        form="points",
        shape=points.shape,
        columns=titles,
        metric="gower",
        name=title(own, site_named),
        candidates=sites.path if sites else None,
        left_out=left_out(sheet, [*columns, *taken]),
        notes=[f"compared as categories: {categories}"] * bool(categories),
    ).with_columns({keyword: table.title(column) for table, keyword, column in wanted})
    return Data(
        points,
        row_names=None if site_named is None else own.cells(site_named),
        column_names=None if named is None else sheet.cells(named),
        terms={
            key: term_column(table, key, column, choices.as_is) for table, key, column in wanted
        },
        reading=reading,
        target_table=partial(users_table, sheet) if sheet.is_table else None,
    )


def _name_column(sheet: Sheet, choices: Choices) -> int | None:
    """A guessed column whose cells mostly repeat holds categories, and no names."""
    column = name_column(sheet, choices)
    if column is None or choices.name or choices.names:
        return column
    return column if 2 * len(set(sheet.cells(column))) > len(sheet.values) else None


def _frame(sheet: Sheet, columns: list[int], titles: list[str], as_is: bool) -> Any:
    import pandas

    values = []
    for column in columns:
        is_missing = np.array([cell.strip().lower() in _MISSING for cell in sheet.cells(column)])
        if column in sheet.texts:
            codes, names = names_in(sheet, column, as_is, np.flatnonzero(~is_missing))
            values.append(np.array([*names, None], object)[np.where(is_missing, -1, codes)])
        else:
            numbers = sheet.numbers([column])
            fix = "write a number there, or leave it empty"
            sheet.require(np.isfinite(numbers) | is_missing[:, None], [column], fix)
            values.append(numbers[:, 0])
    return pandas.DataFrame(dict(enumerate(values))).set_axis(titles, axis=1)
