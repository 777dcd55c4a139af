"""`sparse-select as3`."""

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
    printable,
    save_figure,
)

from .. import as3
from ..common.command_line import (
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
from .adaptation import ADAPTATIONS
from .demo import DEMO_DATA, run_demo
from .learners import PRETRAINED
from .processes import Processes
from .selections import ALL, load_selection

Given = dict[str, Any]
_targets_option = click.option(
    "--target", "targets", multiple=True, help="A domain; repeatable.  [default: every one]"
)


def _in_workspace(command: Callable[..., None]) -> Callable[..., None]:
    @click.argument("data", type=FOLDER)
    @click.option(
        "--work",
        type=click.Path(file_okay=False, path_type=Path),
        default="as3-work",
        show_default=True,
        help="Keeps splits, caches, selections and learners.",
    )
    @click.option("--seed", default=0, show_default=True)
    @click.option("--max-images", type=int, help="Use at most this many images a class.")
    @device_option
    @verbose_option
    @json_option
    @functools.wraps(command)
    def run(data: Path, work: Path, **others: Any) -> None:
        options = {name: others.pop(name) for name in ("seed", "max_images", "device", "verbose")}
        command(as3.Workspace(data, work, **options), **others)

    return run


def _evaluation_options(command: Callable[..., None]) -> Callable[..., None]:
    @options_of(as3.Evaluation, "evaluation")
    @options_of(as3.Episodes, "episodes")
    @options_of(as3.Weighting, "weighting")
    @plot_option
    @functools.wraps(command)
    def run(
        *first: Any, evaluation: Given, episodes: Given, weighting: Given, **others: Any
    ) -> None:
        scoring = as3.Evaluation(**evaluation), as3.Episodes(**episodes), as3.Weighting(**weighting)
        command(*first, scoring=scoring, **others)

    return run


def _print_selection(selection: as3.ClassSelection) -> None:
    proof = (
        "" if selection.gap is None else f", coverage {selection.coverage}, gap {selection.gap:.1e}"
    )
    click.echo(f"selection {printable(selection.name)}: {selection.tau} classes{proof}")
    lines = [["domain", "learner", "chosen", "of"]]
    for name, classes in selection.chosen.items():
        fate = selection.learners.get(name, "kept" if name in selection.kept else "dropped")
        lines.append(
            [*map(printable, (name, fate)), str(len(classes)), str(selection.available[name])]
        )
    print_table(lines, text_columns=2)


def _show_selection(selection: as3.ClassSelection, as_json: bool) -> None:
    if as_json:
        print_json(selection.summary())
    else:
        _print_selection(selection)


def _show_report(report: as3.Report, plot: Path | None, as_json: bool, **more: Any) -> None:
    if as_json:
        print_json(more | {"results": report.rows})
    else:
        click.echo("Accuracy (%), with 95% intervals")
        print_table(report.table(), text_columns=2)
        if report.grid("fkt"):
            click.echo("\nFKT: the accuracy with all classes, less that with the selection")
            print_table(report.table("fkt"), text_columns=2)
    if plot:
        save_figure(report.figure(), plot)


@click.command()
@plot_option
@device_option
@verbose_option
@json_option
def demo(plot: Path | None, device: str | None, verbose: bool, as_json: bool) -> None:
    """Run every stage on built-in data, with no download."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        report, selection = run_demo(Path(folder), device, verbose)
    if not as_json:
        click.echo(f"{DEMO_DATA}\n")
        _print_selection(selection)
        click.echo()
    (row,) = (one for one in report.rows if (one["by"], one["method"]) == (selection.by, "as3"))
    _show_report(
        report, plot, as_json, data=DEMO_DATA, accuracy=row["accuracy"], chance=row["chance"]
    )


@click.command()
@_in_workspace
@click.option("--target", help="The domain to select for. A random selection needs none.")
@click.option("--tau", type=int, required=True, help="How many base classes to choose.")
@click.option(
    "--split", type=click.Choice(["test", "val"]), default="test", help="The target's part."
)
@click.option("--name", help="The selection's name.  [default: TARGET-TAU-BY]")
@options_of(as3.Selecting, "selecting")
def select(workspace: as3.Workspace, selecting: Given, as_json: bool, **options: Any) -> None:
    """Choose the base classes for a target domain."""
    _show_selection(as3.select(workspace, settings=as3.Selecting(**selecting), **options), as_json)


@click.command()
@_in_workspace
@click.option("--selection", default=ALL, show_default=True, help="The classes to train on.")
@options_of(as3.Training, "training")
@save_every_option
def train(workspace: as3.Workspace, training: Given, as_json: bool, **options: Any) -> None:
    """Train a learner for each domain that a selection keeps."""
    selection = as3.train(workspace, settings=as3.Training(**training), **options)
    if Processes(workspace.device).leads:
        _show_selection(selection, as_json)


@click.command()
@_in_workspace
@_targets_option
@click.option(
    "--selection", "selections", multiple=True, help="Repeatable.  [default: all trained]"
)
@_evaluation_options
def evaluate(
    workspace: as3.Workspace,
    targets: tuple[str, ...],
    selections: tuple[str, ...],
    scoring: Any,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Score AS3 and the baselines on the same episodes."""
    _show_report(as3.evaluate(workspace, targets, selections, *scoring), plot, as_json)


@click.command()
@_in_workspace
@_targets_option
@click.option("--tau", "taus", type=int, multiple=True, help="Classes to select; repeatable.")
@click.option(
    "--baselines/--no-baselines", default=True, help="Also train on all and random classes."
)
@options_of(as3.Selecting, "selecting")
@options_of(as3.Training, "training")
@save_every_option
@_evaluation_options
def run(
    workspace: as3.Workspace,
    selecting: Given,
    training: Given,
    scoring: Any,
    plot: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Select, train and evaluate, skipping what is finished."""
    options |= dict(zip(("evaluation", "episodes", "weighting"), scoring, strict=True))
    options |= {"selecting": as3.Selecting(**selecting), "training": as3.Training(**training)}
    if report := as3.run(workspace, **options):
        names = dict.fromkeys(outcome.selection for outcome in report.outcomes)
        selections = [load_selection(workspace.work, name) for name in names]
        for selection in () if as_json else selections:
            _print_selection(selection)
            click.echo()
        _show_report(report, plot, as_json, selections=[one.summary() for one in selections])


def _learner_options(command: Callable[..., None]) -> Callable[..., None]:
    about = f"An image model; repeatable.  [default, without --work: {', '.join(PRETRAINED)}]"

    @click.option("--pretrained", multiple=True, help=about)
    @click.option("--work", type=FOLDER, help="Use the learners trained in this folder.")
    @click.option("--selection", default=ALL, show_default=True, help="Which of them.")
    @cache_option
    @device_option
    @verbose_option
    @json_option
    @functools.wraps(command)
    def run(**options: Any) -> None:
        command(**options)

    return run


@click.command()
@click.argument("images", type=FOLDER)
@click.option("-k", type=click.IntRange(1), required=True, help="How many images to pick.")
@click.option("--labelled", type=FOLDER, help="Images that already have labels.")
@click.option(
    "--copy-to", type=click.Path(file_okay=False, path_type=Path), help="Copy the picks there."
)
@plot_option
@_learner_options
def pick(copy_to: Path | None, plot: Path | None, as_json: bool, **options: Any) -> None:
    """Choose which of IMAGES to label. --plot draws a contact sheet."""
    for folder in filter(None, [options["images"], options["labelled"]]):
        if plot and folder.resolve() in plot.resolve().parents:
            raise click.UsageError(
                f"--plot must be outside {folder}, or it would count as an image"
            )
    picks = as3.pick(**options)
    if copy_to:
        picks.copy_to(copy_to)
    if plot:
        save_figure(picks.figure(), plot)
    if as_json:
        print_json(vars(picks))
    else:
        lines = [[printable(f), str(n)] for f, n in zip(picks.files, picks.counts, strict=True)]
        print_table([["image", "stands for"], *lines])


@click.command()
@click.argument("labelled", type=FOLDER)
@click.argument("images", type=FILE_OR_FOLDER)
@click.option("--adaptation", type=click.Choice(ADAPTATIONS), default="whiten", show_default=True)
@click.option(
    "--transductive/--no-transductive",
    default=None,
    help="Let 20 or more IMAGES learn from each other.  [default: without --min-confidence]",
)
@min_confidence_option
@output_option
@options_of(as3.Weighting, "weighting")
@_learner_options
def predict(weighting: Given, output: Path | None, as_json: bool, **options: Any) -> None:
    """Label IMAGES from LABELLED, which has a folder of a few images for each class."""
    prediction = as3.predict(weighting=as3.Weighting(**weighting), **options)
    show_prediction(prediction, output, as_json)
    if not as_json:
        weights = [[printable(name), f"{value:.2f}"] for name, value in prediction.weights.items()]
        click.echo()
        print_table([["learner", "weight"], *weights])


COMMANDS = [demo, select, train, evaluate, run, pick, predict]
