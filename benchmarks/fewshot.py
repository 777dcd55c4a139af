"""AS3's accuracy tables: python -m benchmarks.fewshot --data DATA --work WORK TABLE...

Everything is kept in WORK, so a run can be stopped and continued.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from sparse_select.plugins import print_table
from sparse_select_apps import as3
from sparse_select_apps.as3.class_selection import class_costs, default_coverage
from sparse_select_apps.as3.prediction import PRETRAINED

from .fewshot_data import convert

TRAINING = as3.Training(width=16, image_size=32, steps=1500, batch_size=64)
THIRD = 488
PAPER = as3.Weighting(leave_one_out=False, logit_scale=1, smoothing=0.01)
WEIGHTINGS = {
    "default": as3.Weighting(),
    "default, norm 2": as3.Weighting(problem="norm2", penalty_share=0.3),
    "default, smoothing 0.01": as3.Weighting(smoothing=0.01),
    "the paper's problem (7)": replace(PAPER, penalty_share=[0.9**n for n in (0, 5, 10, 20, 40)]),
    "the released form": replace(PAPER, problem="norm2", penalty_share=1),
}


def all_classes(workspace):
    print_table(as3.run(workspace, training=TRAINING).table(), 2)


def third(workspace):
    methods = as3.Evaluation(method=("sur", "equal", "as3", "as3+whiten"))
    report = as3.run(workspace, taus=[THIRD], training=TRAINING, evaluation=methods)
    print_table(report.table(), 2)
    print_table(report.table("fkt"), 2)


def third_with_urt(workspace):
    targets, methods = ["birds", "cifar10", "flowers"], as3.Evaluation(method=("urt", "as3"))
    print_table(
        as3.run(workspace, targets, [THIRD], training=TRAINING, evaluation=methods).table(), 2
    )


def mnist_by_images(workspace):
    settings, methods = (
        as3.Selecting(by="centroids", encoder="pixels"),
        as3.Evaluation(method="as3"),
    )
    report = as3.run(
        workspace, "mnist", [THIRD], selecting=settings, training=TRAINING, evaluation=methods
    )
    print_table(report.table(), 2)


def pretrained(workspace):
    as3.train(workspace, "all", TRAINING)
    settings = as3.Evaluation(method=("sur", "equal", "as3", "as3+whiten"), pretrained=PRETRAINED)
    print_table(as3.evaluate(workspace, ["birds", "textures", "mnist"], "all", settings).table(), 2)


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
            settings, name = as3.Selecting(coverage=value), f"{target}-coverage-{value}"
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
        third_with_urt,
        mnist_by_images,
        pretrained,
        weighting,
        coverage,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds fewshot/")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    arguments = parser.parse_args()
    convert(arguments.data / "fewshot", arguments.work / "domains")
    for name in arguments.tables:
        TABLES[name](
            as3.Workspace(arguments.work / "domains", arguments.work / "work", verbose=True)
        )
