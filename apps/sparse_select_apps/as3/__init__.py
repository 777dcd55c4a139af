"""AS3: select base classes for a target, train a learner a domain, and weight them an episode."""

from .. import common  # noqa: F401
from .class_selection import Selecting, select
from .episodes import Episodes
from .evaluation import Evaluation, evaluate
from .picking import Picks, pick
from .pipeline import run
from .prediction import Prediction, predict
from .report import Report
from .schedule import Training
from .selections import ClassSelection
from .training import train
from .weighting import Weighting
from .workspace import Workspace

__all__ = [
    "ClassSelection",
    "Episodes",
    "Evaluation",
    "Picks",
    "Prediction",
    "Report",
    "Selecting",
    "Training",
    "Weighting",
    "Workspace",
    "evaluate",
    "pick",
    "predict",
    "run",
    "select",
    "train",
]
