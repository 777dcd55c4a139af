"""A model's scores on the test split, beside the baselines'."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .baselines import tuned_eszsl, tuned_ridge
from .data import Dataset
from .metrics import Curve, Scores, curve_on_tests
from .model import Model
from .training import split_digest

OURS = "E-PGN"


@dataclass(frozen=True, eq=False)
class Report:
    """`scores` and `curves` are by method. `chance` is that of T."""

    scores: dict[str, Scores]
    curves: dict[str, Curve]
    chance: float

    def table(self) -> list[list[str]]:
        """A header and lines of text, in percent."""
        return [["method", *Scores._fields]] + [
            [method, *("" if value is None else f"{100 * value:.1f}" for value in scores)]
            for method, scores in self.scores.items()
        ]

    def figure(self) -> Any:
        """A matplotlib figure of the seen-unseen curves, with a dot for each row of the table."""
        from matplotlib.figure import Figure

        if self.scores[OURS].s is None:
            raise ValueError("the seen-unseen curve needs test_seen images")
        figure = Figure((6, 5.5), layout="constrained")
        axes = figure.subplots()
        for method, curve in self.curves.items():
            axes.plot(100 * curve.u, 100 * curve.s, label=method)
        for marker, (method, scores) in zip("os^D", self.scores.items(), strict=False):
            _, u, s, mean = 100 * np.array(scores)
            axes.plot(u, s, f"k{marker}", label=f"{method}: H {mean:.1f}")
        axes.set(xlabel="u: unseen accuracy (%)", ylabel="s: seen accuracy (%)")
        axes.set(xlim=(0, 100), ylim=(0, 100), title="As the seen classes' handicap grows")
        axes.legend()
        return figure

    def __repr__(self) -> str:
        return f"Report({self.scores[OURS]}, chance={self.chance:.3g})"


def evaluate(model: Model, data: Dataset, *, baseline: bool = True) -> Report:
    """Score `model` on the test images of the data that it was trained on."""
    model.check_encoder("encoder", data.encoder)
    model.check_encoder("text_encoder", data.text_encoder)
    if model.split != split_digest(data):
        raise ValueError(
            "the model was trained on another split than this data's trainval, so it may have "
            "seen these test images"
        )
    if not model.has_seen(data.attributes[data.seen]).all():
        raise ValueError("the model was trained on other attributes than this data's")
    curves = {OURS: curve_on_tests(data, partial(model.scores, seen=False))}
    scores = {OURS: curves[OURS].at(model.shift)}
    if baseline:
        eszsl, ridge = tuned_eszsl(data), tuned_ridge(data)
        curves |= {"ESZSL": eszsl.curve, "ridge": ridge.curve}
        scores |= {"ESZSL": eszsl.curve.at(0), "ESZSL, calibrated": eszsl.curve.at(eszsl.shift)}
        scores["ridge, calibrated"] = ridge.curve.at(ridge.shift)
    return Report(scores, curves, 1 / data.unseen.size)
