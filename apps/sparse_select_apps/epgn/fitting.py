"""Algorithm 1: episodes of base training and refining."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..common.checkpoints import Checkpoint
from ..common.runtime import cosine_decay, progress, say, stream
from .configuration import Configuration
from .data import Dataset
from .exemplars import coreset, held_out_classes
from .predictor import Predictor, in_common_units
from .scaling import SCALINGS
from .stepper import Stepper


def batches(
    rows: np.ndarray, size: int | None, count: int, in_epochs: bool, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """`count` batches of `rows`, or `count` passes over them."""
    size = min(size or rows.size, rows.size)
    if not in_epochs:
        return (random.choice(rows, size, replace=False) for _ in range(count))
    parts = math.ceil(rows.size / size)
    return (part for _ in range(count) for part in np.array_split(random.permutation(rows), parts))


def fit(
    dataset: Dataset,
    settings: Configuration,
    device: torch.device,
    draft: Path | None,
    save_every: float,
    label: str,
    verbose: bool,
) -> Predictor:
    """Checkpoints go to `draft` between episodes."""
    data, scales = dataset.training(), scales_of(dataset, settings)
    seen = torch.from_numpy(data.attributes)
    attributes = in_common_units(seen, scales)
    held_out = held_out_classes(attributes.numpy(), settings)
    features = torch.from_numpy(data.features)
    scaling, labels = SCALINGS[settings.scaling](features.shape[1]), data.labels
    scaling.fit(features, torch.from_numpy(labels))
    # Another machine's whitening may pick other axes, which the saved G would not fit.
    Checkpoint(draft, save_every, scaling=scaling).restore()
    features = scaling(features)
    if settings.coreset:
        kept = coreset(features.numpy(), labels, settings.coreset, settings)
        features, labels = features[kept], labels[kept]
    features = features.to(device)
    stepper = Stepper(attributes.to(device), features, settings)

    def batch(rows: np.ndarray) -> tuple[Tensor, Tensor]:
        places = torch.from_numpy(rows).to(device)
        return features.index_select(0, places), torch.from_numpy(labels[rows]).to(device)

    checkpoint = Checkpoint(
        draft, save_every, scaling=scaling, networks=stepper, **stepper.optimizers
    )
    if done := checkpoint.restore().get("episodes", 0):
        say(f"{label}: continuing from episode {done}", verbose)
    left = range(done, settings.episodes)
    for episode in progress(left, label, verbose, initial=done, total=left.stop, unit="episode"):
        random = stream("episode", settings.seed, episode)
        is_held = np.isin(labels, held_out[episode])
        decay = cosine_decay(episode / settings.episodes) if settings.decay else 1
        stepper.set_rate(settings.learning_rate * decay)
        support, refining = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        for rows in batches(
            support, settings.batch_size, settings.steps, settings.in_epochs, random
        ):
            loss = stepper.base_step(*batch(rows), stepper.draw_noise(rows.size, random))
        if refining.size:
            plan = settings.refine_batch_size, settings.refine_steps, settings.in_epochs
            for rows in batches(refining, *plan, random):
                loss = stepper.refining_step(*batch(rows))
        if not loss.isfinite():
            raise RuntimeError(f"training diverged in episode {episode + 1}; lower learning_rate")
        checkpoint.save_if_due({"episodes": episode + 1})
    stepper.generator.zero_grad()
    predictor = Predictor(stepper.generator.cpu().requires_grad_(False), scaling, seen, scales)
    if predictor.ridge:
        predictor.ridge.fit(features.cpu(), torch.from_numpy(labels), attributes)
    return predictor


def scales_of(data: Dataset, settings: Configuration) -> Tensor | None:
    is_needed = settings.scale_attributes and (data.attribute_scales != 1).any()
    return torch.from_numpy(data.attribute_scales) if is_needed else None
