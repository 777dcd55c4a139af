"""`--plot`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from .._api.plot import FIGURE, draw_figure
from .._common.files import atomic_writer
from .._results import Selection
from .data import Data
from .output import destination_check

_FORMATS = (".png", ".svg", ".pdf")

plot_option = click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=destination_check(_FORMATS, dict.fromkeys(_FORMATS, ("matplotlib", "plot"))),
    help="Draw the result into a .png, .svg or .pdf file.",
)


def write_plot(selection: Selection, data: Data, path: Path) -> None:
    from matplotlib.figure import Figure

    if data.row_names:
        selection = replace(selection, names=tuple(data.row_names[i] for i in selection.indices))
    if selection._map and data.reading:
        headings = tuple(data.reading.columns)
        selection = replace(selection, _map=selection._map._replace(headings=headings))
    figure = Figure(**FIGURE)
    draw_figure(figure, selection)
    save_figure(figure, path)


def save_figure(figure: Any, path: Path) -> None:
    with atomic_writer(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)
