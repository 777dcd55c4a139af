"""What every training loop needs: a device, seeds, a decay and progress."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from sparse_select.plugins import printable

from .storage import digest


def pick_device(name: str | torch.device | None) -> torch.device:
    """The device of that name; by default a CUDA device if there is one."""
    device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"the device must be cpu or cuda, not {device}")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"torch finds no device {device}")
    return device


def stream(*purpose: Any) -> np.random.Generator:
    """Random numbers that depend only on `purpose`, so that a resumed run draws the same."""
    return np.random.default_rng(int(digest(*purpose), 16))


@contextmanager
def seeded(*purpose: Any) -> Iterator[None]:
    """Seed the CPU generator that initialises layers, and leave the caller's as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(digest(*purpose), 16))
        yield


def cosine_decay(phase: float) -> float:
    return (1 + math.cos(math.pi * phase)) / 2


def progress(items: Any, label: str, verbose: bool, **options: Any) -> Any:
    on_terminal = sys.stderr.isatty()
    return tqdm(
        items,
        desc=printable(label),
        disable=not verbose,
        leave=not on_terminal,
        mininterval=0.2 if on_terminal else 30,
        maxinterval=60,
        delay=1,
        **options,
    )


def say(message: str, verbose: bool) -> None:
    if verbose:
        tqdm.write(printable(message), file=sys.stderr)
