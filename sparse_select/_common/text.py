"""Users' text inside our messages."""

import shlex
from collections.abc import Iterable

_LONGEST_QUOTE = 40


def printable(name: str) -> str:
    """Keep a file's control characters from acting on the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in name)


def quote(text: str) -> str:
    """Show a piece of a file on one short line."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def argument(text: str) -> str:
    """Text as one argument that is safe to paste into a shell."""
    return shlex.quote(printable(text))


def listing(names: Iterable[str], most: int = 6) -> str:
    """The first few names, and the last."""
    shown = list(names)
    if len(shown) > most:
        shown = [*shown[: most - 2], "...", shown[-1]]
    return ", ".join(printable(name[:_LONGEST_QUOTE]) for name in shown)
