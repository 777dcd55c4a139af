"""The state of a training run, saved often enough that a kill loses little."""

import time
from pathlib import Path

from torch import Tensor, nn
from torch.optim import Optimizer

from .storage import Fields, Format

_FORMAT = Format("app checkpoint", 2)
SECONDS_BETWEEN_SAVES = 30.0


class Checkpoint:
    """Saves `parts` to `path`, and puts them back. Optimizers' rates are the caller's to set."""

    def __init__(self, path: Path | None, every: float, **parts: nn.Module | Optimizer) -> None:
        self._path, self._every, self._parts = path, every, parts
        self._saved_at = time.monotonic()

    def restore(self) -> Fields:
        """The fields last saved; none if there is no checkpoint."""
        if not (self._path and self._path.exists()):
            return {}
        tensors, fields = _FORMAT.read_tensors(self._path)
        for name, part in self._parts.items():
            own = _under(name, tensors)
            if isinstance(part, Optimizer):
                slots = {key.partition("/")[0] for key in own}
                state = {
                    int(slot): _restrided(part, int(slot), _under(slot, own)) for slot in slots
                }
                part.load_state_dict(part.state_dict() | {"state": state})
            elif own:  # Version 1 did not save E-PGN's scaling.
                part.load_state_dict(own)
        return fields

    def save_if_due(self, fields: Fields) -> None:
        if not self._path or time.monotonic() - self._saved_at < self._every:
            return
        tensors: dict[str, Tensor] = {}
        for name, part in self._parts.items():
            state = part.state_dict()
            if isinstance(part, Optimizer):
                slots = state["state"].items()
                state = {f"{slot}/{key}": held[key] for slot, held in slots for key in held}
            tensors |= {f"{name}/{key}": tensor for key, tensor in state.items()}
        _FORMAT.write_tensors(self._path, tensors, fields)
        self._saved_at = time.monotonic()


def _under(folder: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    prefix = f"{folder}/"
    return {key.removeprefix(prefix): tensors[key] for key in tensors if key.startswith(prefix)}


def _restrided(optimizer: Optimizer, slot: int, state: dict[str, Tensor]) -> dict[str, Tensor]:
    """Fused optimizers walk raw memory, so a moment must be laid out as its parameter is."""
    parameter = [p for group in optimizer.param_groups for p in group["params"]][slot]
    return {
        key: value if key == "step" else parameter.detach().clone().copy_(value)
        for key, value in state.items()
    }
