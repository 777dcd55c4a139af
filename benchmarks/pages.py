"""Write a run's tables into the pages of docs/benchmarks/, and their means into the README."""

import csv
import io
import re
from pathlib import Path

from sparse_select._common.files import atomic_writer

from .plots import draw_table

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "docs" / "benchmarks"
_TABLE = re.compile(r"(<!-- table: (.+?) -->\n)(.*?)(<!-- end -->)", re.DOTALL)
_MEAN = re.compile(r"(<!-- mean: (.+?) -->).*?(<!-- end -->)")
_LONGEST_TABLE = 12
# For the long tables with no ratio: how many columns name a case, and the unit of the others.
_WITHOUT_RATIO = {
    "scale": (3, "seconds"),
    "solver interfaces": (2, "seconds"),
    "projection interfaces": (2, "milliseconds"),
    "GPU rows": (2, "multiples of a copy"),
}


def _write(path: Path, text: str) -> None:
    with atomic_writer(path) as file:
        file.write(text.encode())


def condensed(title: str, table: str) -> str:
    """A long table becomes its summary, a plot, and a link to its figures."""
    lines = [line[2:-2].split(" | ") for line in table.splitlines() if line.startswith("|")]
    if len(lines) - 2 <= _LONGEST_TABLE or not (lines[0][-1] == "ratio" or title in _WITHOUT_RATIO):
        return table
    (headings, _, *rows), name = lines, re.sub(r"\W+", "-", title.lower())
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([headings, *rows])
    _write(PAGES / "tables" / f"{name}.csv", text.getvalue())
    naming, unit = _WITHOUT_RATIO.get(title, (1, "ratio"))
    shown = range(naming, len(headings)) if title in _WITHOUT_RATIO else [-1]
    columns = {headings[place]: [row[place] for row in rows] for place in shown}
    cases = [", ".join(row[:naming]) for row in rows]
    draw_table(cases, columns, unit, PAGES / "tables" / f"{name}.png")
    summary = table.rpartition("|")[2].strip()
    link = f"[{name}.csv](tables/{name}.csv) has all {len(rows)} cases."
    return f"{summary} {link}\n\n![{title}: {unit}](tables/{name}.png)".lstrip()


def write_pages(tables: dict[str, str]) -> None:
    """Replace each marked table that this run measured."""
    shown = {}

    def renewed(block: re.Match[str]) -> str:
        title = block[2]
        shown[title] = condensed(title, tables[title]) + "\n" if title in tables else block[3]
        return block[1] + shown[title] + block[4]

    def with_mean(mark: re.Match[str]) -> str:
        return mark[1] + re.findall(r"\*\*(.+?)\*\*", shown[mark[2]])[0] + mark[3]

    for page in PAGES.glob("*.md"):
        _write(page, _TABLE.sub(renewed, page.read_text("utf-8")))
    _write(ROOT / "README.md", _MEAN.sub(with_mean, (ROOT / "README.md").read_text("utf-8")))
