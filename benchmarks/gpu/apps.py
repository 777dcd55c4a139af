"""E-PGN's step, replayed as a CUDA graph, beside a plain eager one."""

from collections.abc import Iterator
from typing import Any

from ..plain_epgn import SIZES, rival_steps
from .timing import milliseconds


def epgn_steps() -> Iterator[dict[str, Any]]:
    for preset in SIZES:
        steps = rival_steps(preset, "cuda")
        for step in 2 * [*steps.values()]:  # Ours is captured on its second call.
            step()
        plain, ours = map(milliseconds, steps.values())
        yield {"preset": preset, "plain, ms": plain, "ours, ms": ours, "ratio": plain / ours}
