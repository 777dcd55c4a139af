"""Options and output that the apps' commands share."""

from pathlib import Path
from typing import Any

import click

from sparse_select.plugins import print_json, print_table, printable

from .checkpoints import SECONDS_BETWEEN_SAVES
from .prediction import Prediction

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)

device_option = click.option("--device", help="cpu or cuda.  [default: cuda if there is one]")
verbose_option = click.option("--verbose/--quiet", default=True, help="Whether to show progress.")
save_every_option = click.option(
    "--save-every",
    type=click.FloatRange(0),
    default=SECONDS_BETWEEN_SAVES,
    show_default=True,
    help="Seconds between checkpoints.",
)


def print_prediction(prediction: Prediction, as_json: bool) -> None:
    if as_json:
        fields: dict[str, Any] = vars(prediction) | {"labels": prediction.labels}
        print_json(fields)
        return
    lines = zip(prediction.files, prediction.labels, prediction.scores.max(1), strict=True)
    cells = [[printable(file), printable(label), f"{score:.3f}"] for file, label, score in lines]
    print_table([["image", "label", "score"], *cells], text_columns=2)
