"""Which columns of a DataFrame of points are coordinates, judged by their headings."""

from typing import Any

from .._tables.headings import role_of, with_role


def globe_columns(frame: Any, *, by_x_and_y: bool) -> list[Any] | None:
    """The headings of the latitude and the longitude, if the frame has both."""
    headings = list(frame.columns)
    for roles in [("latitude", "longitude"), *([("y", "x")] if by_x_and_y else [])]:
        north, east = (with_role(headings, role) for role in roles)
        if len(north) == len(east) == 1:
            return [headings[north[0]], headings[east[0]]]
        if north and east:
            raise ValueError(
                "the frame has several latitudes or longitudes; pass the pair that you mean, as in "
                f"frame[{[headings[north[0]], headings[east[0]]]}]"
            )
    return None


def require_only_coordinates(frame: Any, name: str) -> None:
    """Refuse ids, and weights or totals beside x and y."""
    roles = [role_of(heading) for heading in frame.columns]
    suspects = ("id", "weight", "total", "penalty") if {"x", "y"} <= {*roles} else ("id",)
    odd = [heading for heading, role in zip(frame.columns, roles, strict=True) if role in suspects]
    if odd:
        raise ValueError(
            f"by its heading, the column {odd[0]!r} of {name} is no coordinate; pass "
            f"frame.drop(columns={odd}), or frame.to_numpy() to use every column"
        )
