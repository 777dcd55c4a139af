"""Markdown tables of times and gaps.

A ratio is the best other time over the first method's. A method in brackets is only a yardstick.
"""

from collections import defaultdict
from collections.abc import Iterator
from statistics import geometric_mean

Entry = tuple[float, float | None]  # Time and gap.


class Scoreboard:
    def __init__(self) -> None:
        self._tables: dict[str, dict[str, dict[str, Entry]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        self.notes: list[str] = []

    def enter(self, table: str, case: str, method: str, seconds: float, gap: float | None) -> None:
        self._tables[table][case][method] = seconds, gap

    def lines(self) -> Iterator[str]:
        for title, cases in self._tables.items():
            methods = list(dict.fromkeys(method for case in cases.values() for method in case))
            yield from ("", title, "")
            yield _row(["case", *methods, "ratio"])
            yield _row(["---"] * (len(methods) + 2))
            ratios = []
            for name, entries in cases.items():
                cells = [_cell(entries.get(method)) for method in methods]
                ours, *others = (
                    seconds for method, (seconds, _) in entries.items() if method[0] != "("
                )
                ratios.append(min(others, default=ours) / ours)
                yield _row(
                    [
                        name,
                        *cells,
                        f"{ratios[-1]:.3g}" if ratios[-1] < 999 else f"{ratios[-1]:,.0f}",
                    ]
                )
            yield f"\ngeometric mean {geometric_mean(ratios):,.2f}, least {min(ratios):,.2f}"
        yield from ("", *self.notes)


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(entry: Entry | None) -> str:
    if entry is None:
        return ""
    return f"{entry[0]:.3g}" + ("" if entry[1] is None else f" ({entry[1]:.0e})")
