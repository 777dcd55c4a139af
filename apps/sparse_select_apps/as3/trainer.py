"""Train one backbone on some classes of one domain."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..common.checkpoints import Checkpoint
from ..common.runtime import progress, say, seeded, stream
from ..common.storage import Fields, digest
from .augmentation import augmented
from .episodes import Episodes, Sampler
from .learners import LEARNER_FORMAT
from .network import Backbone, CosineClassifier
from .processes import Processes
from .prototypes import Support, accuracy, rows_of, weighted_scores
from .schedule import Schedule
from .workspace import Workspace

_MOMENTUM = 0.9
_STEPS_BETWEEN_CHECKS = 50  # Reading the loss makes a GPU wait.


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return bool(torch.cpu._is_avx512_bf16_supported())  # Earlier releases of torch.


class Stepper:
    """A classifier of `pixels[rows]`. A step depends only on its number and on the weights."""

    def __init__(
        self,
        pixels: np.ndarray,
        rows: np.ndarray,
        labels: np.ndarray,
        schedule: Schedule,
        processes: Processes,
        seed: int,
    ) -> None:
        self._pixels, self._rows, self._labels = pixels, rows, labels
        self._schedule, self._processes, self._seed = schedule, processes, seed
        training, batch = schedule.training, schedule.batch_size
        if batch % processes.size or batch < 2 * processes.size:
            raise ValueError(
                f"batch_size {batch} must give each of {processes.size} processes an equal "
                "share of at least 2 images"
            )
        with seeded("learner", seed):
            self.model = CosineClassifier(training.width, int(labels.max()) + 1)
        self.model.to(processes.device, memory_format=torch.channels_last)
        self.optimizer = torch.optim.SGD(
            self.model.parameters(), momentum=_MOMENTUM, weight_decay=training.weight_decay,
            fused=True,
        )  # fmt: skip
        self._synchronised = processes.synchronised(self.model)
        self._is_mixed = training.mixed_precision and _has_bfloat16(processes.device)

    def step(self, number: int) -> Tensor:
        processes, device = self._processes, self._processes.device
        random = stream("step", self._seed, number, processes.rank)
        count = self._schedule.batch_size // processes.size
        batch = random.choice(self._rows.size, count, replace=count > self._rows.size)
        images = augmented(torch.from_numpy(self._pixels[self._rows[batch]]).to(device), random)
        labels = torch.from_numpy(self._labels[batch]).to(device)
        with torch.backends.cudnn.flags(enabled=True, deterministic=True):
            with torch.autocast(device.type, torch.bfloat16, self._is_mixed):
                logits = self._synchronised(images)
            loss = functional.cross_entropy(logits, labels)
            loss.backward()
        self.optimizer.param_groups[0]["lr"] = self._schedule.rate(number)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach()


def _validator(
    workspace: Workspace, name: str, schedule: Schedule
) -> Callable[[Backbone], float | None]:
    if not (classes := workspace.classes(name, "val")):
        return lambda _: None
    domain, training = workspace.domain(name), schedule.training
    sampler = Sampler(domain, classes, Episodes(episodes=training.validation_episodes))
    episodes = sampler.draw(workspace.seed)
    pixels = workspace.pixels(name, training.image_size).images

    def validate(backbone: Backbone) -> float:
        tables, results = [backbone.embed(pixels, domain.rows(classes))], []
        for episode in episodes:
            support, queries = Support.of_episode(tables, episode), rows_of(tables, episode.query)
            results.append(accuracy(weighted_scores(support, np.ones(1), queries), episode))
        return float(np.mean(results))

    return validate


def learner_path(workspace: Workspace, name: str, classes: Sequence[int], plan: Schedule) -> Path:
    """Named by all that decides the weights, so that equal selections share their learners."""
    labels = workspace.domain(name).classes
    digests = workspace.pixels(name, plan.training.image_size).digests
    parts = [
        [(labels[c], digests[c]) for c in p] for p in (classes, workspace.classes(name, "val"))
    ]
    key = digest(parts, plan.training.stored(), workspace.seed)
    return workspace.work / "learners" / f"{name}-{key}.safetensors"


def train_learner(
    workspace: Workspace,
    name: str,
    classes: Sequence[int],
    schedule: Schedule,
    path: Path,
    processes: Processes,
    save_every: float,
) -> None:
    """Write the backbone that validates best to `path`; the last, with no validation classes."""
    domain, training = workspace.domain(name), schedule.training
    validate, verbose = _validator(workspace, name, schedule), workspace.verbose and processes.leads
    pixels = workspace.pixels(name, training.image_size).images
    labels = np.arange(len(classes)).repeat(domain.counts[list(classes)])
    stepper = Stepper(pixels, domain.rows(classes), labels, schedule, processes, workspace.seed)
    backbone, draft = stepper.model.backbone, path.with_suffix(".checkpoint")
    best = copy.deepcopy(backbone)
    checkpoint = Checkpoint(
        draft, save_every, model=stepper.model, best=best, optimizer=stepper.optimizer
    )
    state: Fields = {"step": 0, "best_step": 0, "accuracy": None, "misses": 0}
    state |= checkpoint.restore()
    if state["step"]:
        say(f"{name}: continuing from step {state['step']}", verbose)
    steps, label = range(state["step"], schedule.steps), f"training on {name}"
    for step in progress(steps, label, verbose, initial=steps.start, total=steps.stop, unit="step"):
        loss, state["step"] = stepper.step(step), step + 1
        validates = schedule.validates_after(step + 1)
        if (validates or step % _STEPS_BETWEEN_CHECKS == 0) and not loss.isfinite():
            raise RuntimeError(f"training on {name} diverged by step {step}; lower learning_rate")
        if validates:
            score = processes.from_leader(lambda: validate(backbone))
            if state["accuracy"] is None or score > state["accuracy"]:
                best.load_state_dict(backbone.state_dict())
                state |= {"best_step": step + 1, "accuracy": score, "misses": 0}
            else:
                state["misses"] += 1
            if state["misses"] == training.patience:
                break
        if processes.leads:
            checkpoint.save_if_due(state)
    if processes.leads:
        fields: Fields = {"domain": name, "classes": [domain.classes[index] for index in classes]}
        fields |= {"training": training.stored(), "steps": state["step"]}
        fields |= {"best_step": state["best_step"], "validation_accuracy": state["accuracy"]}
        LEARNER_FORMAT.write_tensors(path, best.state_dict(), fields)
        draft.unlink(missing_ok=True)
    scored = "" if state["accuracy"] is None else f", {state['accuracy']:.1%} on validation"
    say(f"{name}: {len(classes)} classes, best at step {state['best_step']}{scored}", verbose)
