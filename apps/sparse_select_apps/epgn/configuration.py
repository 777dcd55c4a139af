"""How E-PGN is trained: our default, and the paper's presets."""

from dataclasses import dataclass
from typing import Any

from ..common.settings import Settings, setting

_MOST_HELD_OUT, _MOST_HELD_OUT_SHARE = 10, 0.25

_PAPER: dict[str, Any] = {
    "alpha": 1.0, "beta": 1.0, "gamma": 1.0, "critic": True, "held_out": None,
    "held_out_by": "random", "distance": "euclidean", "scaling": "min-max", "class_norm": False,
    "calibrate": False, "decay": False, "weight_decay": 0.0, "hidden": 1800, "squares": "sum",
    "ridge_share": 0.0,
}  # fmt: skip
_SCHEDULE = ("episodes", "steps", "refine_steps", "batch_size", "learning_rate")
_RELEASED = {
    "awa1": (30, 50, 100, 100, 5e-5),
    "awa2": (30, 50, 30, 64, 2e-4),
    "cub": (15, 100, 10, 32, 5e-5),
    "flo": (50, 100, 10, 32, 5e-5),
}
PRESETS = tuple(_RELEASED)


@dataclass(frozen=True, kw_only=True)
class Configuration(Settings):
    VERSION_1 = """episodes steps refine_steps in_epochs batch_size refine_batch_size learning_rate
        decay weight_decay held_out held_out_by alpha beta gamma squares critic cross_entropy
        distance scaling class_norm logit_scale calibrate hidden coreset coreset_by seed"""

    episodes: int = setting(30, "Each holds out classes, trains, then refines.", least=1)
    steps: int = setting(10, "Base steps an episode.", least=1)
    refine_steps: int = setting(3, "Refining steps an episode.")
    in_epochs: bool = setting(False, "Count steps and refine-steps in passes over the images.")
    batch_size: int = setting(256, "Images a base step.", least=1)
    refine_batch_size: int | None = setting(
        None, "Images a refining step.  [default: all]", least=1
    )
    learning_rate: float = setting(1e-3, "Adam's rate. Refining uses a tenth of it.")
    decay: bool = setting(True, "Lower the rate along a cosine.")
    weight_decay: float = setting(0.01, "The weight of the squared norm of F and G.")
    held_out: int | None = setting(
        None, "Classes held out an episode; 0 is PGN.  [default: 10, or a quarter if fewer]"
    )
    held_out_by: str = setting("random", "How they are picked.", choices=["random", "select"])
    alpha: float = setting(1.0, "The weight of F's regression, with the critic.")
    beta: float = setting(2.0, "The weight of G's regression.")
    gamma: float = setting(1.0, "The weight of the cross-entropy.")
    squares: str = setting(
        "mean", "Over dimensions, in errors and distances.", choices=["mean", "sum"]
    )
    critic: bool = setting(False, "Train F and the Wasserstein critic D, which joins it to G.")
    cross_entropy: str = setting("multi-modal", "Its form.", choices=["multi-modal", "ordinary"])
    distance: str = setting("cosine", "To the prototypes.", choices=["euclidean", "cosine"])
    scaling: str = setting("whitened", "Of the features.", choices=["min-max", "whitened"])
    class_norm: bool = setting(True, "Standardise G's hidden units across classes.")
    logit_scale: float = setting(25.0, "Multiplies the cosines, with class-norm.", least=1e-3)
    calibrate: bool = setting(True, "Tune the seen classes' handicap on held-out seen classes.")
    hidden: int = setting(512, "Hidden units of F and G. D has eight ninths as many.", least=2)
    coreset: int | None = setting(None, "Train on this many images a class.", least=1)
    coreset_by: str = setting("select", "How they are picked.", choices=["select", "random"])
    seed: int = setting(0, "Seeds weights, episodes and batches.")
    ridge_share: float = setting(0.7, "The ridge's share of the scores; G has the rest.", was=0.0)
    scale_attributes: bool = setting(True, "Scale down attributes in far larger units.", was=False)
    folds: int | None = setting(
        None,
        "Models that calibration trains.  [default: enough to hold out 8 classes]",
        least=1,
        was=1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ridge_share > 1:
            raise ValueError(f"ridge_share must be at most 1, not {self.ridge_share}")
        if not (self.beta or self.gamma or self.critic or self.held_out != 0):
            raise ValueError("nothing trains G: beta, gamma and held_out are 0, with no critic")

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "Configuration":
        """The paper's model, on the schedule that its authors released for that data set."""
        if name.lower() not in _RELEASED:
            raise ValueError(f"the preset must be one of {', '.join(PRESETS)}, not {name!r}")
        fields = dict(_PAPER, **dict(zip(_SCHEDULE, _RELEASED[name.lower()], strict=True)))
        return cls(**fields | changes)

    def square_weight(self, dimensions: int) -> float:
        return 1 / dimensions if self.squares == "mean" else 1.0

    def held_out_of(self, classes: int) -> int:
        if self.held_out is None:
            return min(_MOST_HELD_OUT, int(_MOST_HELD_OUT_SHARE * classes))
        if self.held_out > classes - 2:
            raise ValueError(
                f"held_out {self.held_out} must leave 2 of the {classes} classes to train on"
            )
        return self.held_out
