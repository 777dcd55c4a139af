"""E-PGN: classify into classes that are given only by their attributes or descriptions."""

from .. import common  # noqa: F401
from ..common.prediction import Prediction
from .configuration import Configuration
from .data import Dataset
from .data_files import load_dataset, save_dataset
from .evaluation import Report, evaluate
from .features import make_dataset
from .model import Model, load_model
from .prediction import predict
from .training import train

__all__ = [
    "Configuration",
    "Dataset",
    "Model",
    "Prediction",
    "Report",
    "evaluate",
    "load_dataset",
    "load_model",
    "make_dataset",
    "predict",
    "save_dataset",
    "train",
]
