"""`--points` and `--candidates` as tables of coordinates."""

from dataclasses import replace
from functools import partial

from sparse_select_kernels.records import Array

from .._common.text import listing
from .._points import Points
from .._tables.headings import role_of
from .._tables.sheet import Sheet
from .columns import (
    left_out,
    name_column,
    named_columns,
    term_column,
    title,
    users_table,
)
from .coordinates import (
    AXES,
    Places,
    places_in,
)
from .data import Choices, Data, Reading, suggestion


def read_points(sheet: Sheet, sites: Sheet | None, choices: Choices) -> Data:
    """`sites` is the table of the candidates, if they are not the points themselves."""
    named = _name_column(sheet, sites, choices)
    of_targets = named_columns(sheet, choices.of_targets)
    of_sites = named_columns(sites or sheet, choices.of_candidates)
    wanted = [(sheet, *pair) for pair in of_targets.items()]
    wanted += [(sites or sheet, *pair) for pair in of_sites.items()]
    taken = [named, *(column for own, _, column in wanted if own is sheet)]
    targets = places_in(sheet, choices, [column for column in taken if column is not None])
    names = target_names = None if named is None else sheet.cells(named)
    reading = Reading(
        file=sheet.path,
        form="points",
        shape=(len((sites or sheet).values), len(sheet.values)),
        columns=list(map(sheet.title, targets.columns)),
        metric=targets.metric,
        name=title(sheet, named),
        left_out=left_out(sheet, [*targets.columns, *taken]),
        notes=_notes(sheet, targets, choices),
    ).with_columns({keyword: own.title(column) for own, keyword, column in wanted})
    if sites:
        named = _name_column(sites, sheet, choices)
        found = places_in(
            sites, choices, [column for column in (named, *of_sites.values()) if column is not None]
        )
        candidates = _in_order_of(targets, sheet, found, sites)
        names = None if named is None else sites.cells(named)
        reading.candidates, reading.name = sites.path, title(sites, named)
        unused = left_out(sites, [*found.columns, named, *of_sites.values()])
        reading.left_out += [f"{part} of the candidates" for part in unused]
        points = Points(candidates, targets.values, targets.metric, choices.metric_params)
    else:
        points = Points(targets.values, None, targets.metric, choices.metric_params)
    return Data(
        points,
        row_names=names,
        column_names=target_names,
        terms={key: term_column(own, key, column, choices.as_is) for own, key, column in wanted},
        reading=reading,
        target_table=partial(users_table, sheet) if sheet.is_table else None,
    )


def _name_column(sheet: Sheet, other: Sheet | None, choices: Choices) -> int | None:
    """With an `other` file, --name may be a heading of just one of them."""

    def has_name(own: Sheet) -> bool:
        return (choices.name or "").casefold() in map(str.casefold, filter(None, own.headings))

    if other and has_name(other) and not has_name(sheet):
        choices = replace(choices, name=None)
    column = name_column(sheet, choices)
    is_guess = column is not None and choices.name is None and not choices.names
    return None if is_guess and role_of(sheet.headings[column or 0]) in AXES else column


def _in_order_of(targets: Places, sheet: Sheet, found: Places, sites: Sheet) -> Array:
    """The candidates' coordinates, matched to the points' by heading."""

    def keys(own: Sheet, places: Places) -> list[str]:
        headings = [own.headings[column] for column in places.columns]
        return [role if (role := role_of(h)) in AXES and role else h.lower() for h in headings]

    wanted, given = keys(sheet, targets), keys(sites, found)
    is_alike = found.metric == targets.metric and len(given) == len(wanted)
    if is_alike and (
        targets.metric == "great_circle" or given == wanted or not all(given + wanted)
    ):
        return found.values
    if is_alike and set(given) == set(wanted) and len(set(given)) == len(given):
        return found.values[:, [given.index(key) for key in wanted]]
    raise sites.error(
        f"its coordinates are {listing(map(sites.title, found.columns))}, but the points' "
        f"are {listing(map(sheet.title, targets.columns))}; give them the same headings"
    )


def _notes(sheet: Sheet, places: Places, choices: Choices) -> list[str]:
    notes = [sheet.origin, "angles in radians" * bool(choices.radians)]
    if "weights" not in choices.of_targets and any(sheet.headings):
        unused = [column for column in sheet.numeric if column not in places.columns]
        for column in unused:
            if role_of(sheet.headings[column]) == "weight":
                option = suggestion("weight", sheet.headings[column])
                notes.append(f"every point counts the same; {option} would weight them")
                break
    return list(filter(None, notes))
