"""What a column's heading says that the column holds."""

import re
from collections.abc import Sequence

# The first that matches counts. A heading is in lower case by then, with spaces between its words.
_ROLES = {
    "position": r"(the )?(geometry|geom|wkt|coords?|coordinates|lat ?(lon|lng|long)|lon ?lat)",
    "latitude": r"(.* )?(lat|intptlat|latitude?|latitudine|breitengrad)( .*)?",
    "longitude": r"(.* )?(lon|lng|long|intptlong?|longitude?|longitudine|längengrad)( .*)?",
    "x": r"(point |coord |pos |utm )?x( ?coord(inate)?| pos| k?m)?|easting|east",
    "y": r"(point |coord |pos |utm )?y( ?coord(inate)?| pos| k?m)?|northing|north",
    "z": r"(point |coord |pos )?z( ?coord(inate)?| pos| k?m)?",
    "name": r"(.* )?name|nom|nombre|naam",
    "id": r"(.* )?(id|fips|zip|zipcode|zip code|postcode|postal code|plz)|id .*"
    r"|index|idx|unnamed 0|#|[fo]id|geoid|objectid|geonameid",
    "total": r"(grand |row |column )?(totals?|sum)|summe|gesamt|subtotal|average|avg|mean"
    r"|total (cost|time|distance|minutes|km)",
    "weight": r"(.* )?(weights?|pop|population|demand|einwohner|inhabitants|households)( .*)?"
    r"|pop\d+|count|quantity|qty|volume|orders",
    "penalty": r"(.* )?(penalty|rent|capacity|(fixed|opening|setup) costs?)( .*)?",
    # What rows are often called. Such a column may hold ids, or costs to a place of that name.
    "target": r"(customer|client|patient|target)s?( (no|nr|number))?",
    "item": r"(depot|site|facility|warehouse|plant|store|shop|station|node|place|town|city|location"
    r"|candidate|source|origin|destination|from|to|from to|item|row|class|label|cluster|group)s?"
    r"|(.* )?(no|nr|number|code|key)",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{pattern})" for role, pattern in _ROLES.items()))
_UNIT_OR_WORD_BREAK = re.compile(r"\(.*?\)|\[.*?\]|[^\w#]|_|(?<=[a-z])(?=[A-Z])")


def words_of(heading: object) -> list[str]:
    return _UNIT_OR_WORD_BREAK.sub(" ", str(heading)).lower().split()


def role_of(heading: object) -> str | None:
    match = _ROLE.fullmatch(" ".join(words_of(heading)))
    return match and match.lastgroup


def with_role(headings: Sequence[object], role: str) -> list[int]:
    """The positions of such headings. A plain `long` is preferred to `long_term`."""
    found = [place for place, heading in enumerate(headings) if role_of(heading) == role]
    return [place for place in found if len(words_of(headings[place])) == 1] or found
