"""E-PGN's accuracy tables: python -m benchmarks.zeroshot --data DATA --work WORK TABLE...

Each model is kept in WORK, so a run can be stopped, and split among processes by --sets.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from sparse_select._cli.report import print_table
from sparse_select_apps import epgn
from sparse_select_apps.common.storage import digest

PRESETS = {"flo": "flo", "cub50": "cub", "awa1_handcrafted": "awa1"}
ABLATIONS = [
    {},
    *({"held_out": count} for count in (0, 5, 15)),
    *({weight: 0} for weight in ("alpha", "beta", "gamma")),
    {"cross_entropy": "ordinary"},
    {"distance": "cosine"},
]
CHOICES = [
    {},
    *({"coreset": size, "coreset_by": by} for size in (5, 20) for by in ("select", "random")),
    {"held_out_by": "select"},
    {"held_out": 0},
    {"class_norm": False},
    {"critic": True},
]


def comparison(name):
    paper = epgn.Configuration.preset(PRESETS[name])
    means = {"E-PGN, with means": replace(paper, squares="mean")} if name == "cub50" else {}
    return {
        "PGN": replace(paper, held_out=0),
        "E-PGN, the paper's": paper,
        **means,
    }


def defaults(name):
    shares = {
        "our default": {},
        "G alone": {"ridge_share": 0},
        "our ridge alone": {"ridge_share": 1},
    }
    return {label: epgn.Configuration(**changes) for label, changes in shares.items()}


def calibrated(name):
    return {
        "E-PGN, the paper's, calibrated": epgn.Configuration.preset(PRESETS[name], calibrate=True)
    }


TESTED = {table.__name__: table for table in (comparison, defaults, calibrated)}


def variants(base, changes):
    labels = (", ".join(f"{key} {value}" for key, value in one.items()) for one in changes)
    return {
        label or "as is": replace(base, **one) for label, one in zip(labels, changes, strict=True)
    }


def line(label, runs):
    if len(runs) == 1:
        return [label, *(f"{100 * score:.1f}" for score in runs[0])]
    means, spreads = 100 * np.mean(runs, axis=0), 100 * np.std(runs, axis=0, ddof=1)
    return [
        label,
        *(f"{mean:.1f} ± {spread:.1f}" for mean, spread in zip(means, spreads, strict=True)),
    ]


def table(kind, name, data, work, seeds):
    if kind in TESTED:
        configurations = TESTED[kind](name)
    elif kind == "ablations":
        configurations = variants(epgn.Configuration.preset(PRESETS[name]), ABLATIONS)
    else:  # Choices are made on validation classes, each at its best shift.
        data = data.validation()
        configurations = variants(epgn.Configuration(calibrate=False, ridge_share=0), CHOICES)
    lines = [[f"{kind} on {name}", "T", "u", "s", "H"]]
    for label, configuration in configurations.items():
        runs = []
        for seeded in (replace(configuration, seed=seed) for seed in seeds):
            path = work / f"{name}-{digest(seeded.stored(), data.trainval)}.safetensors"
            model = epgn.train(data, seeded, path=path)
            curve = epgn.evaluate(model, data, baseline=False).curves["E-PGN"]
            runs.append(curve.at(curve.best_shift() if kind == "choices" else model.shift))
        lines.append(line(label, runs))
    if kind == "defaults":
        lines[1:1] = epgn.evaluate(model, data).table()[2:]
    return lines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds zeroshot/")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sets", nargs="+", choices=PRESETS, default=PRESETS)
    parser.add_argument("tables", nargs="+", choices=[*TESTED, "ablations", "choices"])
    arguments = parser.parse_args()
    for kind in arguments.tables:
        for name in arguments.sets:
            data = epgn.load_dataset(arguments.data / "zeroshot" / f"{name}.npz")
            print_table(table(kind, name, data, arguments.work, range(arguments.seeds)))
            print(flush=True)
