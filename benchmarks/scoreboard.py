"""Collect results, and lay them out as Markdown tables.

A ratio is the best other time over the first method's. A method in brackets is only a yardstick.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import geometric_mean
from typing import Any

Entry = tuple[float, float | None]  # Time and gap.
Line = dict[str, Any]


class Scoreboard:
    def __init__(self) -> None:
        self.races: dict[str, dict[str, dict[str, Entry]]] = defaultdict(lambda: defaultdict(dict))
        self.lines: dict[str, list[Line]] = defaultdict(list)
        self.curves: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.scale: dict[tuple[str, int, int], dict[str, tuple[float, float]]] = {}
        self.notes: list[str] = []

    def tables(self) -> dict[str, str]:
        tables = {title: _race_table(cases) for title, cases in self.races.items()}
        return tables | {title: "\n".join(markdown(lines)) for title, lines in self.lines.items()}


def ratio(entries: dict[str, Entry]) -> float | None:
    ours, *others = (seconds for method, (seconds, _) in entries.items() if method[0] != "(")
    return min(others) / ours if others else None


def _race_table(cases: dict[str, dict[str, Entry]]) -> str:
    lines = [
        {"case": name}
        | {
            method: _cell(time) + ("" if gap is None else f" ({gap:.0e})")
            for method, (time, gap) in entries.items()
        }
        for name, entries in cases.items()
    ]
    ratios = [ratio(entries) for entries in cases.values()]
    if not (known := list(filter(None, ratios))):
        return "\n".join(markdown(lines))
    columns = dict.fromkeys(column for line in lines for column in line)
    lines = [columns | line | {"ratio": own} for line, own in zip(lines, ratios, strict=True)]
    if len(known) == 1:
        return "\n".join(markdown(lines))
    summary = f"**{_cell(geometric_mean(known))}**, from {_cell(min(known))} to {_cell(max(known))}"
    return "\n".join([*markdown(lines), "", f"The ratio's geometric mean is {summary}."])


def markdown(lines: list[Line]) -> Iterator[str]:
    columns = list(dict.fromkeys(column for line in lines for column in line))
    yield from (_row(columns), _row(["---"] * len(columns)))
    yield from (_row(_cell(line.get(column)) for column in columns) for line in lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if value < 999 else f"{value:,.0f}"
    return "" if value is None else str(value)
