"""Draw a selection: the targets with their representatives, beside the cost and the bound."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sparse_select_kernels.records import Array

from .._common.text import printable
from .._map import Map
from .._tables.headings import role_of

if TYPE_CHECKING:
    from .._results import Selection

FIGURE = {"figsize": (13, 6), "layout": "constrained"}
_MOST_NAMES, _LONGEST_NAME, _MOST_FITTED, _MOST_DOTS = 30, 24, 1000, 50_000
_LEAST_GAP = 1e-7
_MAP_WIDTH = 500  # Roughly, in points.
_SIDES = np.array([[0, 1], [0, -1], [1, 0], [-1, 0], [1, 1], [-1, 1], [1, -1], [-1, -1]])


def draw_figure(figure: Any, selection: "Selection") -> None:
    axes = figure.subplot_mosaic([["plan", "cost"], ["plan", "gap"]], width_ratios=[5, 2])
    draw_plan(axes["plan"], selection)
    _draw_convergence(axes["cost"], axes["gap"], selection)


def draw_plan(axes: Any, selection: "Selection") -> None:
    labels = selection.names or selection.indices.tolist()
    names = [printable(str(label))[:_LONGEST_NAME] for label in labels]
    if selection._map is None:
        _draw_costs(axes, selection, names)
    else:
        _draw_map(axes, selection._map, selection.labels, names)
    axes.set_title(f"{len(names):,} representatives for {selection.labels.size:,} targets")


def _colours(labels: Array) -> Array:
    from matplotlib import colormaps

    palette = np.delete(colormaps["tab20"].colors, [14, 15], axis=0)  # Grey is for the unserved.
    palette = np.concatenate([palette[::2], palette[1::2], colormaps["tab20b"].colors[::2]])
    return np.where(labels[:, None] < 0, 0.75, palette[labels % len(palette)])


def _draw_costs(axes: Any, selection: "Selection", names: Sequence[str]) -> None:
    """A matrix has no coordinates, so show what each representative's targets cost."""
    random = np.random.default_rng(0)
    shown = random.permutation(np.flatnonzero(selection.labels >= 0))[:_MOST_DOTS]
    labels, area = selection.labels[shown], np.clip(12_000 / (shown.size + 1), 1.5, 40)
    heights = labels + random.uniform(-0.25, 0.25, shown.size)
    axes.scatter(
        selection.target_costs[shown], heights, area, _colours(labels), lw=0, rasterized=True
    )
    if len(names) <= _MOST_NAMES:
        axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="cost of each target", ylabel="representative")
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)


def _draw_map(axes: Any, points: Map, labels: Array, names: Sequence[str]) -> None:
    both = np.concatenate([points.targets, points.chosen]).astype(float)
    place = _on_globe if points.metric == "great_circle" else _on_plane
    targets, chosen = np.split(place(axes, both, points), [len(points.targets)])
    _draw_targets(axes, targets, points.weights, _colours(labels[points.shown]))
    area = np.clip(3000 / (len(chosen) + 1), 8, 170)
    axes.scatter(*chosen.T, s=area, c="black", marker="*", edgecolors="white", lw=area / 250)
    if len(names) <= _MOST_NAMES:
        _draw_names(axes, names, chosen, np.ptp(targets, axis=0).max() or 1.0)


def _draw_names(axes: Any, names: Sequence[str], positions: Array, extent: float) -> None:
    """Put each name on the first side of its star where it covers no other name or star."""
    box = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.75}
    style = {"textcoords": "offset points", "fontsize": 8, "parse_math": False, "bbox": box}
    stretch = [1, axes.get_aspect()]
    stars = positions * stretch * _MAP_WIDTH / extent
    taken = [(star, np.array([5, 5])) for star in stars]  # Centres and half sizes, in points.
    for name, position, star in zip(names, positions, stars, strict=True):
        half = np.array([2.4 * len(name), 5])
        offsets = [side * (half + 6) for side in _SIDES]
        overlaps = [
            sum((np.abs(star + offset - centre) < half + size).all() for centre, size in taken)
            for offset in offsets
        ]
        offset = offsets[np.argmin(overlaps)]
        taken.append((star + offset, half))
        axes.annotate(name, position, offset, ha="center", va="center", **style)


def _draw_targets(axes: Any, positions: Array, weights: Array, colours: Array) -> None:
    """A dot's area is in proportion to its weight, down to the smallest that can be seen."""
    area, style = np.clip(12_000 / weights.size, 1.5, 40), {"lw": 0, "rasterized": True}
    if not np.ptp(weights):
        axes.scatter(*positions.T, area, colours, **style)
        return
    scale = min(4 * area / weights.mean(), 700 / weights.max())
    order = np.argsort(-weights)  # Small dots go on top.
    areas = np.maximum(scale * weights[order], 1.5)
    axes.scatter(*positions[order].T, areas, colours[order], alpha=0.7, **style)
    for weight in 10.0 ** (np.floor(np.log10(weights.max())) - np.array([0, 1])):
        axes.scatter([], [], scale * weight, "grey", label=f"weight {weight:,.10g}", lw=0)
    axes.legend(loc="upper right", bbox_to_anchor=(1, -0.06), ncols=2, frameon=False, borderpad=1)


def _on_globe(axes: Any, degrees: Array, _: Map) -> Array:
    """An equirectangular map, true to scale at its middle latitude."""
    latitudes, longitudes = degrees[:, 0], (degrees[:, 1] + 180) % 360 - 180
    # The map's edge is the widest band of longitudes that has no points.
    ordered = np.sort(longitudes)
    west = ordered[np.diff(ordered, prepend=ordered[-1] - 360).argmax()]
    middle = np.clip((latitudes.min() + latitudes.max()) / 2, -85, 85)
    axes.set_aspect(1 / np.cos(np.radians(middle)))
    axes.set(xlabel="longitude", ylabel="latitude")
    axes.xaxis.set_major_formatter(lambda x, _: _degrees((x + 180) % 360 - 180, "E", "W"))
    axes.yaxis.set_major_formatter(lambda y, _: _degrees(y, "N", "S"))
    if latitudes.size > 1 and 0.2 < (np.ptp(latitudes) + 1e-9) / (np.ptp(longitudes) + 1e-9) < 5:
        axes.set_adjustable("box")
    else:  # A thin strip would leave no room for the names.
        axes.set_adjustable("datalim")
    return np.column_stack([np.where(longitudes < west, longitudes + 360, longitudes), latitudes])


def _degrees(angle: float, positive: str, negative: str) -> str:
    side = "" if abs(angle) in (0, 180) else positive if angle > 0 else negative
    return f"{abs(angle):.7g}\N{DEGREE SIGN}{side}"


def _on_plane(axes: Any, coordinates: Array, points: Map) -> Array:
    headings = list(points.headings or ("coordinate 1", "coordinate 2")[: coordinates.shape[1]])
    if coordinates.shape[1] > 2:
        if points.metric == "cosine":
            coordinates /= np.linalg.norm(coordinates, axis=1, keepdims=True) + 1e-300
        coordinates -= coordinates.mean(axis=0)
        sample = coordinates[:: len(coordinates) // _MOST_FITTED + 1]
        coordinates = coordinates @ np.linalg.svd(sample, full_matrices=False)[2][:2].T
        headings = ["first principal component", "second principal component"]
    elif len(headings) == 2 and role_of(headings[0]) in ("y", "latitude"):  # North is up.
        coordinates, headings = coordinates[:, ::-1], headings[::-1]
    axes.set_aspect("equal", adjustable="datalim")
    for set_label, heading in zip([axes.set_xlabel, axes.set_ylabel], headings, strict=False):
        set_label(printable(heading), parse_math=False)
    return np.pad(coordinates, [(0, 0), (0, 2 - coordinates.shape[1])])


def _draw_convergence(costs: Any, gaps: Any, selection: "Selection") -> None:
    subsets, relaxed = np.array(selection.history), np.array(selection.relaxation.history)
    both = np.concatenate([subsets, relaxed])
    seconds, bounds = both[np.argsort(both[:, 1])][:, [1, 3]].T
    latest = np.searchsorted(subsets[:, 1], seconds, "right") - 1
    subset_costs = np.where(latest < 0, np.nan, subsets[latest, 2])
    costs.step(seconds, subset_costs, ".-", where="post", label="best subset")
    costs.step(seconds, bounds, ".-", where="post", label="proven lower bound")
    costs.set(title=f"proven gap {selection.gap:.3%}", ylabel="cost")
    costs.tick_params(labelbottom=False)
    costs.legend()
    spans = np.maximum(subset_costs - selection.relaxation.floor, np.finfo(float).tiny)
    gaps.step(seconds, np.maximum((subset_costs - bounds) / spans, _LEAST_GAP), "k.-", where="post")
    gaps.set(yscale="log", xlabel="seconds", ylabel="gap")
    gaps.sharex(costs)
    gaps.locator_params(axis="x", nbins=5)
