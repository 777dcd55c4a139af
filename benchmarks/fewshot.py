"""AS3's accuracy tables: python -m benchmarks.fewshot --data DATA --work WORK TABLE...

Everything is kept in WORK, so a run can be stopped and continued.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sparse_select._cli.plot import save_figure
from sparse_select_apps import as3
from sparse_select_apps.as3.class_selection import class_costs, default_coverage

from .fewshot_data import convert
from .scoreboard import markdown

TRAINING = as3.Training(width=16, image_size=32, steps=1500, batch_size=64)
THIRD, TAUS, SWEPT = 488, (120, 244, 488), ("birds", "cifar10", "mnist")
EPISODES, ENDS, POWERS = as3.Episodes(episodes=200), ("", "+whiten"), (0.25, 0.5, 1)
PAPER = as3.Weighting(leave_one_out=False, logit_scale=1, smoothing=0.01)
WEIGHTINGS = {
    "default": as3.Weighting(),
    "default, norm 2": as3.Weighting(problem="norm2", penalty_share=0.3),
    "default, smoothing 0.01": as3.Weighting(smoothing=0.01),
    "the paper's problem (7)": replace(PAPER, penalty_share=[0.9**n for n in (0, 5, 10, 20, 40)]),
    "the released form": replace(PAPER, problem="norm2", penalty_share=1),
}


def all_classes(workspace):
    """Each method with each adaptation, at the power of its weights that validation prefers."""
    as3.train(workspace, "all", TRAINING)
    powers, columns = tuned_powers(workspace), {}
    for power in sorted(set(powers.values())):
        methods = [method for method, own in powers.items() if own == power]
        settings = as3.Evaluation(method=methods, weight_power=power)
        for one in as3.evaluate(workspace, (), "all", settings, EPISODES).outcomes:
            columns.setdefault(one.method, {})[one.target] = 100 * one.accuracies.mean()
    print("powers", powers)
    return {method: columns[method] for method in powers}


def tuned_powers(workspace):
    """Always from the first seed's learners."""
    first = as3.Workspace(workspace.data, workspace.work.with_name("work0"))
    tuned, means = [name + end for end in ENDS for name in ("sur", "urt", "as3")], {}
    for power in POWERS:
        settings = as3.Evaluation(method=tuned, split="val", weight_power=power)
        for row in as3.evaluate(first, (), "all", settings, as3.Episodes(episodes=100)).rows:
            means[row["method"], power] = row["accuracy"]  # The mean over targets comes last.
    methods = [name + end for end in ENDS for name in ("single", "sur", "urt", "equal", "as3")]
    return {m: max(POWERS, key=lambda p: means[m, p]) if m in tuned else 1 for m in methods}


def third(workspace):
    settings, columns = as3.Evaluation(method=("as3", "as3+whiten")), {}
    report = as3.run(
        workspace, taus=[THIRD], training=TRAINING, evaluation=settings, episodes=EPISODES
    )
    for one in report.outcomes:
        columns.setdefault(f"{one.method}, {one.by}", {})[one.target] = 100 * one.accuracies.mean()
    return columns


def sweep(workspace):
    """Accuracy against tau for each way to select, with briefly trained learners."""
    training = replace(TRAINING, steps=200, validation_episodes=2)
    workspace = as3.Workspace(workspace.data, workspace.work / "sweep", seed=workspace.seed)
    figure = Figure((11, 3.6), layout="constrained")
    for axes, target in zip(figure.subplots(1, len(SWEPT)), SWEPT, strict=True):
        chosen = [as3.train(workspace, "all", training)]
        for tau, by in product(TAUS, ("names", "centroids", "pseudo-centroids", "random")):
            encoder = "microsoft/resnet-18" if "centroids" in by else None
            selection = as3.select(workspace, target, tau, as3.Selecting(by=by, encoder=encoder))
            chosen += [as3.train(workspace, selection, training)] if selection.kept else []
        names, curves = [one.name for one in chosen], {}
        for row in as3.evaluate(
            workspace, target, names, as3.Evaluation(method="as3"), EPISODES
        ).rows:
            curves.setdefault(row["by"], []).append(
                (row["tau"], 100 * row["accuracy"], 100 * row["accuracy_interval"])
            )
        print(
            target, {by: np.round(points, 1).tolist() for by, points in curves.items()}, flush=True
        )
        axes.axhline(
            curves.pop("all")[0][1], color="black", linestyle=":", label="all 1,465 classes"
        )
        for by, points in sorted(curves.items()):
            axes.errorbar(*np.transpose(points), marker="o", capsize=2, label=by)
        axes.set(
            title=target, xlabel="tau: base classes chosen", ylabel="accuracy (%)", xticks=TAUS
        )
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    save_figure(figure, Path(__file__).parent.parent / "docs" / "plots" / "as3-sweep.png")


def print_means(runs):
    """`runs` has, for each seed, the accuracies by column and target."""
    values = np.array([[list(column.values()) for column in run.values()] for run in runs])
    targets = next(iter(runs[0].values()))
    lines = [
        {"target": target}
        | {name: f"{value:.1f}" for name, value in zip(runs[0], own, strict=True)}
        for target, own in zip(
            [*targets, "**mean**"], [*values.mean(0).T, values.mean((0, 2))], strict=True
        )
    ]
    print(*markdown(lines), sep="\n")
    print("means by seed", values.mean(2).round(2).tolist(), flush=True)


def weighting(workspace):
    as3.train(workspace, "all", TRAINING)
    settings = as3.Evaluation(method=("sur", "equal", "as3"), split="val")
    for label, one in WEIGHTINGS.items():
        header, *_, mean = as3.evaluate(workspace, (), "all", settings, weighting=one).table()
        print(label, dict(zip(header[3:], mean[3:], strict=True)))


def coverage(workspace):
    brief = replace(TRAINING, steps=300, validation_episodes=2)
    scoring = as3.Evaluation(method="as3", split="val"), as3.Episodes(episodes=300)
    for target in ("flowers", "cifar100", "quickdraw", "tiny_imagenet"):
        costs, _ = class_costs(workspace, target, workspace.classes(target, "val"), as3.Selecting())
        least = default_coverage(costs, 100)
        for value in (1, least, 3 * least, 100):
            settings = as3.Selecting(coverage=value, keep_domains=False)
            name = f"{target}-coverage-{value}"
            as3.train(
                workspace,
                as3.select(workspace, target, 100, settings, split="val", name=name),
                brief,
            )
            print(name, as3.evaluate(workspace, target, name, *scoring).table()[1][-1])


TABLES = {
    table.__name__: table
    for table in (
        all_classes,
        third,
        sweep,
        weighting,
        coverage,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds fewshot/")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    arguments = parser.parse_args()
    convert(arguments.data / "fewshot", arguments.work / "domains")
    for name in arguments.tables:
        runs = [
            TABLES[name](
                as3.Workspace(
                    arguments.work / "domains",
                    arguments.work / f"work{seed}",
                    seed=seed,
                    verbose=True,
                )
            )
            for seed in range(arguments.seeds)
        ]
        if runs[0]:
            print_means(runs)
