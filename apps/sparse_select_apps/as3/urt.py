"""The URT baseline: attention over the learners, trained on episodes of the base classes."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..common.checkpoints import SECONDS_BETWEEN_SAVES, Checkpoint
from ..common.products import Linear
from ..common.runtime import cosine_decay, progress, seeded, stream
from ..common.storage import Format, digest
from .domains import Domain
from .episodes import Episodes, Sampler
from .learners import Learner, cached_features
from .prototypes import Support, centroid_cosines, rows_of
from .workspace import Workspace

_FORMAT = Format("AS3 URT layer", 1)
_HEADS, _KEY_SIZE, _TEMPERATURE = 2, 1024, 512**0.5
_RATE, _WEIGHT_DECAY, _OVERLAP_PENALTY = 0.01, 1e-5, 0.1


class URT(nn.Module):
    """Narrower learners' features are padded with zeros to `size`."""

    def __init__(self, learners: int, size: int) -> None:
        super().__init__()
        self.query = Linear(learners * size, _HEADS * _KEY_SIZE)
        self.key = nn.Linear(size, _HEADS * _KEY_SIZE, bias=False)  # A bias cancels in the softmax.
        self.scale = nn.Parameter(torch.tensor(10.0))

    def forward(self, support: Support, queries: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Logits, queries x classes, and attention, heads x learners."""
        averaging = support.averaging()
        means = self._stacked([averaging @ features for features in support.features])
        attention = self._attention(means)
        centroids, asked = ((attention @ own).flatten(1) for own in (means, self._stacked(queries)))
        return self.scale * centroid_cosines(centroids, torch.eye(len(means)), asked), attention

    def mixed(
        self, support: Support, queries: Sequence[Tensor], power: float
    ) -> tuple[Tensor, Tensor]:
        """The shots and the queries as the heads mix them, with the attention raised to `power`."""
        shots, asked = self._stacked(support.features), self._stacked(queries)
        means = torch.tensordot(support.averaging(), shots, 1)
        attention = functional.normalize(self._attention(means) ** power, p=1)
        return (attention @ shots).flatten(1), (attention @ asked).flatten(1)

    def _attention(self, means: Tensor) -> Tensor:
        ways, _, size = means.shape
        asks = self.query(means.flatten(1)).view(ways, _HEADS, _KEY_SIZE).transpose(0, 1)
        # The key map goes onto the queries, which are fewer.
        asks = asks @ self.key.weight.view(_HEADS, _KEY_SIZE, size)
        products = torch.einsum("hwd,wkd->hwk", asks, means)
        return (products / _TEMPERATURE).softmax(2).mean(1)

    def _stacked(self, features: Sequence[Tensor]) -> Tensor:
        size = self.key.in_features
        return torch.stack([functional.pad(own, (0, size - own.shape[1])) for own in features], 1)


def _path(
    workspace: Workspace, learners: Sequence[Learner], base: dict[str, list[int]], steps: int
) -> Path:
    """The layer's file. One that version 1 finished or began is moved there."""

    def named(fingerprint: Callable[[Domain], str]) -> Path:
        stamps = {name: fingerprint(workspace.domain(name)) for name in base}
        key = digest([learner.key for learner in learners], base, stamps, steps, workspace.seed)
        return workspace.work / "learners" / f"urt-{key}.safetensors"

    path = named(lambda domain: domain.fingerprint)
    if not path.exists():
        earlier = named(lambda domain: domain.version_1_fingerprint)
        for suffix in ".safetensors", ".checkpoint":
            if earlier.with_suffix(suffix).exists():
                earlier.with_suffix(suffix).replace(path.with_suffix(suffix))
    return path


def trained_urt(
    workspace: Workspace,
    learners: Sequence[Learner],
    base: dict[str, list[int]],
    size: int,
    steps: int,
) -> URT:
    """A layer for `learners`, from one episode a step of the `base` classes of a random domain."""
    path = _path(workspace, learners, base, steps)
    with seeded("urt", workspace.seed):
        layer = URT(len(learners), size)
    if path.exists():
        layer.load_state_dict(_FORMAT.read_tensors(path)[0])
        return layer.requires_grad_(False)
    sources = [
        (
            Sampler(workspace.domain(name), classes, Episodes()),
            [cached_features(workspace, learner, name, classes) for learner in learners],
        )
        for name, classes in base.items()
    ]
    optimizer = torch.optim.Adam(layer.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    draft = path.with_suffix(".checkpoint")
    checkpoint = Checkpoint(draft, SECONDS_BETWEEN_SAVES, layer=layer, optimizer=optimizer)
    left = range(checkpoint.restore().get("step", 0), steps)
    for step in progress(left, "training URT", workspace.verbose, unit="episode"):
        sampler, tables = sources[stream("urt", workspace.seed, step).integers(len(sources))]
        episode = sampler.episode(workspace.seed, step)
        support, queries = Support.of_episode(tables, episode), rows_of(tables, episode.query)
        logits, attention = layer(support, queries)
        overlap = (attention @ attention.T - torch.eye(_HEADS)).square().sum()
        loss = functional.cross_entropy(logits, torch.from_numpy(episode.query_labels))
        (loss + _OVERLAP_PENALTY * overlap).backward()
        optimizer.param_groups[0]["lr"] = _RATE * cosine_decay(step / steps)
        optimizer.step()
        optimizer.zero_grad()
        checkpoint.save_if_due({"step": step + 1})
    _FORMAT.write_tensors(path, layer.state_dict(), {})
    draft.unlink(missing_ok=True)
    return layer.requires_grad_(False)
