"""Options and output that the apps' commands share."""

from pathlib import Path
from typing import Any

import click

from sparse_select.plugins import print_json, print_table, printable, write_table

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


cache_option = click.option(
    "--cache/--no-cache", default=True, help="Whether to keep the images' features for later runs."
)
min_confidence_option = click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    help='Answer "none of these" below this confidence.',
)


def show_prediction(prediction: Prediction, output: Path | None, as_json: bool) -> None:
    """Print it, unless it goes to `output`."""
    if output:
        write_table(prediction.to_frame(), output)
    if as_json:
        fields: dict[str, Any] = vars(prediction) | {"labels": prediction.labels}
        print_json(fields)
    elif output:
        click.echo(f"{output}: {len(prediction.files)} images")
    else:
        lines = [["image", "label", "score", "confidence"]]
        for row, (file, label) in enumerate(zip(prediction.files, prediction.labels, strict=True)):
            sure = "" if prediction.confidences is None else f"{prediction.confidences[row]:.2f}"
            names = map(printable, (file, "(none of these)" if label is None else label))
            lines.append([*names, f"{prediction.scores[row].max():.3f}", sure])
        print_table(lines, text_columns=2)
