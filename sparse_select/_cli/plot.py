"""`--plot`: the targets with their exemplars, beside the convergence of cost and bound."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from .._checks import Array
from .._extras import import_extra
from .._files import atomic_writer
from .._points import Points
from .._results import Selection
from .inputs import Data
from .report import printable

_FORMATS = (".png", ".svg", ".pdf")
_MOST_DOTS, _MOST_NAMES, _LONGEST_NAME, _MOST_FITTED = 30_000, 30, 24, 1000
_LEAST_GAP = 1e-7


def _checked_path(context: Any, option: Any, path: Path | None) -> Path | None:
    """Fail before the solve, not after it."""
    if path:
        if path.suffix.lower() not in _FORMATS:
            raise click.BadParameter(f"the name must end in one of {', '.join(_FORMATS)}")
        if not path.resolve().parent.is_dir():
            raise click.BadParameter(f"there is no folder {path.parent}")
        import_extra("matplotlib", "plot")
    return path


plot_option = click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_checked_path,
    help="Draw the result into a .png, .svg or .pdf file.",
)


def write_plot(selection: Selection, data: Data, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 5.6), layout="constrained")
    axes = figure.subplot_mosaic([["map", "cost"], ["map", "gap"]], width_ratios=[3, 2])
    _draw_map(axes["map"], selection, data)
    _draw_convergence(axes["cost"], axes["gap"], selection)
    save_figure(figure, path)


def save_figure(figure: Any, path: Path) -> None:
    with atomic_writer(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)


def _principal_plane(points: Array, rows: Array) -> Array:
    sample = points[:: len(points) // _MOST_FITTED + 1].astype(float)
    centre = sample.mean(axis=0)
    plane = (points[rows] - centre) @ np.linalg.svd(sample - centre, full_matrices=False)[2][:2].T
    return np.pad(plane, [(0, 0), (0, 2 - plane.shape[1])])


def _positions(selection: Selection, costs: Any, shown: Array) -> tuple[Array, str]:
    """Where to draw the targets `shown` and then the exemplars, and what the plane is."""
    if isinstance(costs, Points):
        points, rows = costs.candidates, np.concatenate([shown, selection.indices])
        if points.shape[1] <= 2:
            return np.pad(points[rows], [(0, 0), (0, 2 - points.shape[1])]), ""
        if costs.metric == "cosine":
            points = points / np.linalg.norm(points, axis=1, keepdims=True)
        return _principal_plane(points, rows), "first two principal components"
    profiles = np.array(costs[selection.indices if selection.indices.size else [0]], float).T
    nearest = profiles.argmin(axis=0)[: selection.indices.size]
    profiles = np.minimum(profiles, profiles[profiles < np.inf].max(initial=0.0))
    caption = "principal components of the targets' costs; an exemplar sits on its cheapest target"
    return _principal_plane(profiles, np.concatenate([shown, nearest])), caption


def _draw_map(axes: Any, selection: Selection, data: Data) -> None:
    from matplotlib import colormaps

    labels, count = selection.labels, selection.indices.size
    shown = np.random.default_rng(0).permutation(labels.size)[:_MOST_DOTS]
    positions, caption = _positions(selection, data.costs, shown)
    palette = np.delete(colormaps["tab20"].colors, [14, 15], axis=0)  # Grey is for outliers.
    palette = np.concatenate([palette[::2], palette[1::2]])
    colours = np.where(labels[shown, None] < 0, 0.75, palette[labels[shown] % len(palette)])
    size = np.clip(12_000 / shown.size, 1.5, 40)
    axes.scatter(*positions[: shown.size].T, s=size, c=colours, linewidths=0, rasterized=True)
    exemplars = positions[shown.size :]
    size = np.clip(3000 / (count + 1), 8, 170)
    axes.scatter(
        *exemplars.T, s=size, c="black", marker="*", edgecolors="white", linewidths=size / 250
    )
    for row, place in zip(
        selection.indices if count <= _MOST_NAMES else [], exemplars, strict=False
    ):
        name = printable(data.row_names[row])[:_LONGEST_NAME] if data.row_names else str(row)
        axes.annotate(
            name, place, (7, 5), textcoords="offset points", fontsize=8, parse_math=False,
            bbox={"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.75},
        )  # fmt: skip
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(title=f"{count:,} exemplars for {labels.size:,} targets", xlabel=caption)


def _draw_convergence(costs: Any, gaps: Any, selection: Selection) -> None:
    subsets, relaxed = np.array(selection.history), np.array(selection.relaxation.history)
    both = np.concatenate([subsets, relaxed])
    seconds, bounds = both[np.argsort(both[:, 1])][:, [1, 3]].T
    latest = np.searchsorted(subsets[:, 1], seconds, "right") - 1
    subset_costs = np.where(latest < 0, np.nan, subsets[latest, 2])
    costs.step(seconds, subset_costs, ".-", where="post", label="best subset")
    costs.step(seconds, bounds, ".-", where="post", label="proven lower bound")
    costs.set(title=f"cost {selection.cost:.8g}, proven gap {selection.gap:.3%}", ylabel="cost")
    costs.tick_params(labelbottom=False)
    costs.legend()
    spans = np.maximum(subset_costs - selection.relaxation.floor, np.finfo(float).tiny)
    gaps.step(seconds, np.maximum((subset_costs - bounds) / spans, _LEAST_GAP), "k.-", where="post")
    gaps.set(yscale="log", xlabel="seconds", ylabel="gap")
    gaps.sharex(costs)
