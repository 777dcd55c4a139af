"""Accuracies with their intervals, and the forward knowledge transfer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparse_select.plugins import printable

from .selections import ALL

MEAN = "(mean)"


@dataclass(frozen=True, eq=False)
class Outcome:
    """One method with one selection's learners, on one target.

    `accuracies` has a value an episode. `weights` has each learner's mean weight under AS3.
    """

    target: str
    selection: str
    by: str
    tau: int
    method: str
    accuracies: np.ndarray
    chance: float
    weights: dict[str, float]


def _estimate(name: str, values: np.ndarray | None) -> dict[str, float | None]:
    if values is None:
        return {name: None, f"{name}_interval": None}
    interval = 1.96 * values.std(ddof=1) / np.sqrt(values.size)
    return {name: float(values.mean()), f"{name}_interval": float(interval)}


class Report:
    """`rows` has a dict for each outcome, and for each mean over the targets that share a setting.

    `accuracy` is a fraction. `fkt` is the accuracy with all classes less that of the row, on the
    same episodes. Each has a 95% `_interval`.
    """

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self.outcomes = list(outcomes)
        with_all = {(one.target, one.method): one.accuracies for one in outcomes if one.by == ALL}
        alike: dict[tuple[str, int, str], list[Outcome]] = {}
        for one in outcomes:
            alike.setdefault((one.by, one.tau, one.method), []).append(one)
        groups = [[one] for one in outcomes]
        groups += [own for own in alike.values() if len({o.target for o in own}) == len(own) > 1]
        self.rows = [self._row(group, with_all) for group in groups]

    @staticmethod
    def _row(group: list[Outcome], with_all: dict[tuple[str, str], np.ndarray]) -> dict[str, Any]:
        one = group[0]
        accuracies = np.mean([own.accuracies for own in group], axis=0)
        if len(group) > 1:
            one = replace(one, target=MEAN, selection=f"{one.by}, {len(group)} targets", weights={})
        references = [with_all.get((own.target, own.method)) for own in group]
        known = [reference for reference in references if reference is not None]
        has_fkt = one.by != ALL and len(known) == len(group)
        return (
            {name: getattr(one, name) for name in ("target", "selection", "by", "tau", "method")}
            | _estimate("accuracy", accuracies)
            | _estimate("fkt", np.mean(known, axis=0) - accuracies if has_fkt else None)
            | {
                "chance": round(float(np.mean([own.chance for own in group])), 12),
                "weights": one.weights,
            }
        )

    def grid(self, measure: str) -> dict[tuple[str, str, int], dict[str, tuple[float, float]]]:
        """By target, selection and tau, then by method: "accuracy" or "fkt", and its interval."""
        cells: dict[tuple[str, str, int], dict[str, tuple[float, float]]] = {}
        for row in self.rows:
            if row[measure] is not None:
                line = cells.setdefault((row["target"], row["selection"], row["tau"]), {})
                line[row["method"]] = row[measure], row[f"{measure}_interval"]
        return cells

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(row["method"] for row in self.rows))

    def table(self, measure: str = "accuracy") -> list[list[str]]:
        """A header and lines of text, in percent."""
        lines = [["target", "selection", "tau", *self.methods]]
        for (target, selection, tau), cells in self.grid(measure).items():
            texts = {key: "{:.1f} ± {:.1f}".format(*100 * np.array(cells[key])) for key in cells}
            labels = [printable(target), printable(selection), str(tau)]
            lines.append(labels + [texts.get(method, "") for method in self.methods])
        return lines

    def figure(self) -> Any:
        """A matplotlib figure: accuracy, and FKT if any selection has one."""
        from matplotlib.figure import Figure

        titles = {"accuracy": "accuracy (%)", "fkt": "FKT: all classes less the selection (points)"}
        grids = {measure: grid for measure in titles if (grid := self.grid(measure))}
        figure = Figure(
            (max(7, 0.6 * len(grids["accuracy"])), 5 * len(grids)), layout="constrained"
        )
        width = 0.8 / len(self.methods)
        for axes, measure in zip(
            figure.subplots(len(grids), squeeze=False)[:, 0], grids, strict=True
        ):
            lines = grids[measure]
            for number, method in enumerate(self.methods):
                cells = [line.get(method, (np.nan, np.nan)) for line in lines.values()]
                heights, intervals = 100 * np.array(cells).T
                places = np.arange(len(lines)) - 0.4 + (number + 0.5) * width
                axes.bar(places, heights, width, yerr=intervals, label=method)
            labels = [printable(f"{target}: {name}") for target, name, _ in lines]
            axes.set_xticks(range(len(lines)), labels, rotation=35, ha="right", parse_math=False)
            axes.axhline(0, color="black", linewidth=0.8)
            axes.set_ylabel(titles[measure])
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=6)
        return figure

    def __repr__(self) -> str:
        return f"Report({len(self.outcomes)} outcomes; see .rows, .table() and .figure())"
