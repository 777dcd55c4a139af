"""`--costs` with one pair on each line. A missing pair is forbidden."""

from itertools import pairwise
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array

from .._tables.headings import role_of
from .._tables.layout import is_whole
from .._tables.sheet import Sheet
from .columns import (
    Named,
    check_square,
    left_out,
    named_columns,
    names_in,
    one_column,
    quantity_column,
)
from .data import Choices, Data, Reading

_DENSE_SHARE = 0.5  # With more of the pairs than this, a dense matrix is smaller and quicker.
_JUDGED_COLUMNS, _JUDGED_ROWS = 4, 100_000


def read_pairs(sheet: Sheet, choices: Choices) -> Data:
    if not choices.as_is:
        sheet.check_no_total()
    wanted = choices.candidate_column, choices.target_column, choices.cost_column
    used = [one_column(sheet, name or "") for name in wanted]
    if len(set(used)) < 3:
        raise sheet.error("the candidates, the targets and the costs need three different columns")
    candidates, targets = (names_in(sheet, column, choices.as_is) for column in used[:2])
    costs = sheet.numbers(used[2:])
    sheet.require(costs > -np.inf, used[2:], "write a cost there, or inf for a forbidden pair")
    costs, notes = costs[:, 0].astype(float), [sheet.origin] if sheet.origin else []
    if choices.similarities:
        notes.append(f"each cost is {costs.max():g} minus the similarity")
        costs = costs.max() - costs

    named = named_columns(sheet, choices.of_targets | choices.of_candidates)
    if choices.symmetric:
        names = list(dict.fromkeys(candidates.names + targets.names))
        candidates, targets = (
            Named(_places_in(names, s)[s.codes], names) for s in (candidates, targets)
        )
    terms = {
        keyword: _one_each(sheet, keyword, column, side, choices.as_is)
        for keyword, column in named.items()
        for side in [targets if keyword in choices.of_targets else candidates]
    }

    rows, columns = candidates.codes, targets.codes
    lines = np.arange(rows.size)
    twins = _places_in(targets.names, candidates)  # Each candidate's own target, or -1.
    if choices.symmetric:
        rows, columns = np.append(rows, columns), np.append(columns, rows)
        costs, lines = np.tile(costs, 2), np.tile(lines, 2)
        notes.append("each line holds both ways")
    shape = len(candidates.names), len(targets.names)
    keys = _distinct_pairs(sheet, rows * shape[1] + columns, costs, lines)
    rows, columns, costs = rows[keys], columns[keys], costs[keys]
    if _are_same_places(sheet, rows, columns, twins, shape[1], choices):
        lacking = np.setdiff1d(np.flatnonzero(twins >= 0), rows[twins[rows] == columns])
        rows, columns = np.append(rows, lacking), np.append(columns, twins[lacking])
        costs = np.append(costs, np.zeros(lacking.size))
        notes += ["each place is free for itself"] * bool(lacking.size)
    if missing := shape[0] * shape[1] - rows.size:
        notes.append(f"{missing:,} missing pairs are forbidden")
    matrix = _matrix(rows, columns, costs, shape)
    is_square = shape[0] == shape[1] and twins.min() >= 0 and isinstance(matrix, np.ndarray)
    if is_square and not (choices.as_is or choices.similarities):
        check_square(sheet, matrix[:, twins])

    reading = Reading(
        file=sheet.path,
        form="pairs",
        shape=shape,
        columns=list(map(sheet.title, used)),
        left_out=left_out(sheet, [*used, *named.values()]),
        notes=notes,
    ).with_columns({keyword: sheet.title(column) for keyword, column in named.items()})
    return Data(matrix, candidates.names, targets.names, terms, reading)


def _places_in(names: list[str], side: Named) -> Array:
    places = {name: place for place, name in enumerate(names)}
    return np.array([places.get(name, -1) for name in side.names])


def _one_each(sheet: Sheet, keyword: str, column: int, side: Named, as_is: bool) -> Any:
    """The value that all of each place's lines have in this column."""
    groups = names_in(sheet, column, as_is) if keyword == "groups" else None
    values = groups.codes if groups else quantity_column(sheet, column)
    result = np.full(len(side.names), np.nan)
    result[side.codes[::-1]] = values[::-1]
    fix = "an earlier line gives this place another value; make them agree"
    sheet.require((result[side.codes] == values)[:, None], [column], fix)
    if np.isnan(result).any():
        name = side.names[int(np.isnan(result).argmax())]
        raise sheet.error(
            f"no line gives the {sheet.title(column)} of {name!r}; pair it with itself"
        )
    return [groups.names[int(code)] for code in result] if groups else result


def _distinct_pairs(sheet: Sheet, keys: Array, costs: Array, lines: Array) -> Array:
    """The first entry of each pair, whose other entries must agree with it."""
    _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
    if (odd := np.flatnonzero(costs != costs[first][copies])).size:
        line = max(lines[odd[0]], lines[first[copies[odd[0]]]])
        raise sheet.error("an earlier line gives this pair another cost; keep one", int(line))
    return first


def _are_same_places(
    sheet: Sheet, rows: Array, columns: Array, twins: Array, width: int, choices: Choices
) -> bool:
    """Whether a name in both columns is one place, which then may serve itself for nothing."""
    if choices.symmetric or choices.same_places or choices.as_is:
        return not choices.as_is
    shared, is_own = int((twins >= 0).sum()), twins[rows] == columns
    if 2 * shared < min(twins.size, width):
        return False
    as_row = np.full(width, -1)
    as_row[twins[twins >= 0]] = np.flatnonzero(twins >= 0)
    between = (twins[rows] >= 0) & (as_row[columns] >= 0) & ~is_own
    keys = rows[between] * width + columns[between]
    is_one_way = not np.isin(as_row[columns[between]] * width + twins[rows[between]], keys).any()
    is_one_way &= bool(between.any()) or not is_own.any()
    if not is_one_way and (is_own.any() or shared == twins.size == width):
        return not is_own.any()
    cause = "no pair is listed both ways" if is_one_way else "none is paired with itself"
    raise sheet.error(
        f"the two columns share places, but {cause}; pass --symmetric if each line holds both "
        "ways, --same-places if each place is only free for itself, or --as-is for just these pairs"
    )


def _matrix(rows: Array, columns: Array, costs: Array, shape: tuple[int, int]) -> Any:
    if rows.size >= _DENSE_SHARE * shape[0] * shape[1]:
        matrix = np.full(shape, np.inf)
        matrix[rows, columns] = costs
        return matrix
    from scipy.sparse import csr_array

    if not (rows == columns).any():  # A stored inf says that the empty diagonal is meant.
        rows, columns, costs = np.append(rows, 0), np.append(columns, 0), np.append(costs, np.inf)
    return csr_array((costs, (rows, columns)), shape)


def check_not_pairs(sheet: Sheet) -> None:
    """Ask if two of a narrow table's first columns look like the two sides of pairs."""
    columns = sorted([*sheet.numeric, *sheet.texts])
    if not 3 <= len(columns) <= 12 or len(sheet.values) < 2:
        return
    sides = {}
    for column in columns[:_JUDGED_COLUMNS]:
        if column in sheet.texts:
            sides[column] = sheet.texts[column][:_JUDGED_ROWS]
        elif is_whole(values := sheet.numbers([column])[:_JUDGED_ROWS, 0]):
            sides[column] = values.tolist()
    for first, second in zip(sides, list(sides)[1:], strict=False):
        costs = [column for column in sheet.numeric if column > second]
        if costs and _look_like_pairs(sheet, first, second, sides, len(costs)):
            costs = [c for c in costs if not role_of(sheet.headings[c])] or costs
            if role_of(sheet.headings[first]) == "target":
                first, second = second, first
            candidate, target, cost = (sheet.option([c]) for c in (first, second, costs[0]))
            raise sheet.error(
                f"each line looks like one pair; pass --candidate-column {candidate} "
                f"--target-column {target} --cost-column {cost} (or with the first two swapped), "
                "or --as-is if it is a matrix"
            )


def _look_like_pairs(
    sheet: Sheet, first: int, second: int, sides: dict[int, Any], other_columns: int
) -> bool:
    left, right = sides[first], sides[second]
    count, lefts, rights = len(left), len(set(left)), len(set(right))
    are_labels = all(
        column in sheet.texts or role_of(sheet.headings[column]) in ("item", "target")
        for column in (first, second)
    )
    if are_labels and other_columns == 1:
        return True
    if max(lefts, rights) == count or len(set(zip(left, right, strict=True))) < 0.9 * count:
        return False
    is_grouped = sum(a != b for a, b in pairwise(left)) == lefts - 1
    return are_labels or count == lefts * rights or (is_grouped and 2 * lefts <= count + 1)
