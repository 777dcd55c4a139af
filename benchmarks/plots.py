"""The plots of docs/benchmarks/, from whichever results a run has."""

import re
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from sparse_select._cli.plot import save_figure

from .scoreboard import Scoreboard, ratio

_OURS, _LEAST_GAP = "sparse-select", 1e-8


def _style(method: str) -> dict[str, Any]:
    return {"label": method, "marker": "o"} | ({"color": "k", "lw": 2.5} if method == _OURS else {})


def _solvers(figure: Figure, results: Scoreboard) -> None:
    by_size, by_time = figure.subplots(1, 2)
    sizes = {int(size.replace(",", "")): times for size, times in results.races["size"].items()}
    for method, points in results.curves.items():
        known = [(size, times[method][0]) for size, times in sizes.items() if method in times]
        by_size.loglog(*zip(*known, strict=True), **_style(method))
        floored = sorted((seconds, max(gap, _LEAST_GAP)) for seconds, gap in points)
        by_time.loglog(*zip(*floored, strict=True), **_style(method))
    by_size.set(title="Time to a gap of 1e-6, on one thread", xlabel="points", ylabel="seconds")
    by_time.set(
        title="Gap against time, at 400 points", xlabel="seconds", ylabel="gap, down to 1e-8"
    )
    figure.legend(*by_size.get_legend_handles_labels(), loc="outside lower center", ncols=6)


def _projections(figure: Figure, results: Scoreboard) -> None:
    cases, panels = results.races["simplex"], figure.subplots(1, 2, sharey=True)
    for axes, density in zip(panels, ("sparse", "dense"), strict=True):
        shown = {name: own for name, own in cases.items() if name.endswith(f"float64, {density}")}
        for method in dict.fromkeys(method for own in shown.values() for method in own):
            times = [own[method][0] if method in own else None for own in shown.values()]
            axes.semilogx(times, [name.split(",")[0] for name in shown], ls="", **_style(method))
        axes.set(title=f"Simplex in float64, {density} result", xlabel="nanoseconds an element")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")


def _selection(figure: Figure, results: Scoreboard) -> None:
    cases, (speed, quality) = results.races["select"], figure.subplots(1, 2, sharey=True)
    speed.semilogx(list(map(ratio, cases.values())), list(cases), "ko")
    speed.axvline(1, color="grey")
    speed.set(title="Time of 10 x FasterPAM over ours")
    speed.tick_params(axis="y", labelsize="x-small")
    for peer in "10 x FasterPAM", "(apricot)":
        excesses = [100 * (own[peer][1] or 0) for own in cases.values()]
        quality.plot(excesses, list(cases), "o", label=peer.strip("()"))
    quality.axvline(0, color="grey")
    quality.set_xscale("symlog", linthresh=0.1)
    quality.set(title="A peer's cost above ours, %")
    quality.legend(fontsize="small")


def _scale(figure: Figure, results: Scoreboard) -> None:
    for axes, k in zip(figure.subplots(1, 3, sharey=True), (10, 100, 1000), strict=True):
        cases = [own for case, own in results.scale.items() if case[1:] == (100_000, k)]
        for method in "prove=False", "tol=0.01", "OneBatchPAM", "faiss":
            points = [(own[method][0], 100 * own[method][1]) for own in cases if method in own]
            axes.semilogx(*zip(*points, strict=True), "o", label=method)
        axes.set_yscale("symlog", linthresh=1)
        axes.set(title=f"k = {k:,} of 100,000 points", xlabel="seconds", ylim=(-0.1, 100))
    figure.axes[0].set(ylabel="cost above the best found, %")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def draw_table(cases: list[str], columns: dict[str, list[str]], unit: str, path: Path) -> None:
    """A dot for the number that starts each cell, other than percentages."""
    figure = Figure(figsize=(8, 1 + 0.17 * len(cases)), layout="constrained")
    axes = figure.subplots()
    for heading, cells in columns.items():
        found = [re.match(r"[\d,.e+-]+(?= |$)", cell) for cell in cells]
        if any(found):
            numbers = [float(own[0].replace(",", "")) if own else None for own in found]
            axes.semilogx(numbers, range(len(cases)), "o", markersize=4, label=heading)
    if unit == "ratio":
        axes.axvline(1, color="grey")
    else:
        figure.legend(loc="outside right upper", fontsize="small")
    axes.set_yticks(range(len(cases)), cases, fontsize="x-small")
    axes.set(xlabel=unit, ylim=(len(cases), -1))
    axes.grid(alpha=0.3)
    save_figure(figure, path)


def draw_all(results: Scoreboard, folder: Path) -> None:
    for name, draw, has_results in (
        ("solvers", _solvers, results.curves and "size" in results.races),
        ("projections", _projections, "simplex" in results.races),
        ("selection", _selection, "select" in results.races),
        ("scale", _scale, results.scale),
    ):
        if has_results:
            draw(figure := Figure(figsize=(10, 4), layout="constrained"), results)
            for axes in figure.axes:
                axes.grid(alpha=0.3)
            save_figure(figure, folder / f"{name}.png")
