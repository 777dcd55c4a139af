"""`sparse-select epgn`."""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sparse_select.plugins import (
    json_option,
    output_option,
    plot_option,
    print_json,
    print_table,
    require_new_files,
    save_figure,
)

from .. import epgn
from ..common.command_line import (
    FILE,
    FILE_OR_FOLDER,
    FOLDER,
    cache_option,
    device_option,
    min_confidence_option,
    save_every_option,
    show_prediction,
    verbose_option,
)
from ..common.settings import options_of
from .classes import TEXT_ENCODER, read_attributes
from .configuration import PRESETS
from .demo import DEMO_DATA, run_demo
from .evaluation import OURS
from .features import IMAGE_ENCODER, TEST_SHARE

_NEW_FILE = click.Path(dir_okay=False, path_type=Path)
_overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")


def _takes_dataset(command: Callable[..., None]) -> Callable[..., None]:
    @click.argument("data", type=FILE_OR_FOLDER)
    @click.option("--splits", type=FILE, help="With xlsa17, a file in place of att_splits.mat.")
    @functools.wraps(command)
    def run(data: Path, splits: Path | None, **others: Any) -> None:
        command(epgn.load_dataset(data, splits), **others)

    return run


def _takes_classes(command: Callable[..., None]) -> Callable[..., None]:
    @click.option("--attributes", type=FILE, help="A table: a class's name and numbers a line.")
    @click.option("--descriptions", type=FILE, help="A table with the columns class,description.")
    @click.option("--header/--no-header", default=None, help="Whether --attributes has a header.")
    @click.option("--decimal", type=click.Choice([".", ","]), help="Its decimal mark.")
    @click.option("--sheet", help="Its sheet, in a workbook.")
    @click.option("--encoding", help="Its encoding.  [default: UTF-8, UTF-16 or Windows-1252]")
    @functools.wraps(command)
    def run(attributes: Path | None, **others: Any) -> None:
        inputs = [attributes, *map(others.get, ("descriptions", "features", "model"))]
        require_new_files([others.get("output")], inputs)
        layout = {name: others.pop(name) for name in ("header", "decimal", "sheet", "encoding")}
        table = read_attributes(attributes, **layout) if attributes else None
        command(attributes=table, **others)

    return run


def _show_report(report: epgn.Report, plot: Path | None, as_json: bool, **more: Any) -> None:
    figure = plot and report.figure()
    if as_json:
        baselines = {name: scores._asdict() for name, scores in report.scores.items()}
        print_json(more | baselines.pop(OURS) | {"chance": report.chance, "baselines": baselines})
    else:
        print_table(report.table())
        click.echo(f"\nPercent, as means over classes. Chance for T is {100 * report.chance:.1f}.")
    if plot:
        save_figure(figure, plot)


def _show_saved(path: Path, what: str, as_json: bool, **fields: Any) -> None:
    if as_json:
        print_json({"path": str(path), **fields})
    else:
        click.echo(f"{path}: {what}")


@click.command()
@plot_option
@device_option
@verbose_option
@json_option
def demo(plot: Path | None, device: str | None, verbose: bool, as_json: bool) -> None:
    """Train and evaluate on built-in data, with no download."""
    with tempfile.TemporaryDirectory() as folder:
        report = run_demo(Path(folder), device, verbose)
    if not as_json:
        click.echo(f"{DEMO_DATA}\n")
    _show_report(report, plot, as_json, data=DEMO_DATA)


@click.command()
@click.argument("images", type=FOLDER)
@_takes_classes
@click.option("--out", type=_NEW_FILE, required=True, help="The .npz file to write.")
@click.option("--unseen", multiple=True, help="Classes for testing only: repeated, or a,b,c.")
@click.option("--encoder", default=IMAGE_ENCODER, show_default=True, help="A name or a folder.")
@click.option("--text-encoder", default=TEXT_ENCODER, show_default=True)
@click.option("--test-share", default=TEST_SHARE, show_default=True, help="Of each seen class.")
@click.option("--seed", default=0, show_default=True, help="Seeds that share.")
@cache_option
@_overwrite_option
@device_option
@verbose_option
@json_option
def features(out: Path, overwrite: bool, as_json: bool, **options: Any) -> None:
    """Make a dataset from IMAGES, a folder of class folders."""
    if out.suffix.lower() != ".npz":
        raise click.UsageError(f"--out must end in .npz, not {out.name}")
    if out.exists() and not overwrite:
        raise click.UsageError(f"{out} exists; choose another name, or pass --overwrite")
    out.parent.mkdir(parents=True, exist_ok=True)
    data = epgn.make_dataset(**options)
    epgn.save_dataset(data, out)
    sizes = {name: getattr(data, name).size for name in ("trainval", "test_seen", "test_unseen")}
    _show_saved(out, repr(data), as_json, **sizes, seen=data.seen.size, unseen=data.unseen.size)


@click.command()
@_takes_dataset
@click.option("--model", "path", type=_NEW_FILE, required=True, help="The file to write.")
@click.option(
    "--preset",
    type=click.Choice(PRESETS, case_sensitive=False),
    help="Start from the paper's configuration for that data set, not from the defaults below.",
)
@options_of(epgn.Configuration, "changes")
@_overwrite_option
@save_every_option
@device_option
@verbose_option
@json_option
def train(
    data: epgn.Dataset, preset: str | None, changes: dict[str, Any], as_json: bool, **options: Any
) -> None:
    """Train on DATA: a .npz file, or a folder of xlsa17."""
    make = functools.partial(epgn.Configuration.preset, preset) if preset else epgn.Configuration
    model = epgn.train(data, make(**changes), **options)
    fields = {"shift": model.shift, "configuration": vars(model.configuration)}
    _show_saved(options["path"], repr(model), as_json, **fields)


@click.command()
@_takes_dataset
@click.option("--model", type=FILE, required=True)
@click.option("--baseline/--no-baseline", default=True, help="Whether to score the baselines too.")
@plot_option
@json_option
def evaluate(
    data: epgn.Dataset, model: Path, baseline: bool, plot: Path | None, as_json: bool
) -> None:
    """Score a model on DATA's test images: T, u, s and H."""
    _show_report(epgn.evaluate(epgn.load_model(model), data, baseline=baseline), plot, as_json)


@click.command()
@click.argument("images", type=FILE_OR_FOLDER, required=False)
@_takes_classes
@click.option("--model", type=FILE, required=True)
@click.option("--features", type=FILE, help="A table or .npz of features, in place of IMAGES.")
@click.option("--with-seen", is_flag=True, help="Add the model's own classes to those given.")
@click.option("--encoder", help="Where the model's encoder is, if it has moved.")
@click.option("--text-encoder", help="Likewise.")
@click.option("--shift", type=float, help="The seen classes' handicap.  [default: the model's]")
@min_confidence_option
@output_option
@cache_option
@device_option
@verbose_option
@json_option
def predict(model: Path, output: Path | None, as_json: bool, **options: Any) -> None:
    """Label IMAGES with classes that are given by attributes or descriptions."""
    show_prediction(epgn.predict(epgn.load_model(model), **options), output, as_json)


COMMANDS = [demo, features, train, evaluate, predict]
