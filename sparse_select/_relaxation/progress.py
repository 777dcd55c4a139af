"""Live progress on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from sparse_select_kernels.cpu.runtime.clock import reporting

from .._results import Checkpoint

_SECONDS_PER_LINE = 5
_QUIET_SECONDS = 0.5


class Progress:
    """Reports nothing; `progress_report` gives the kind that does."""

    def started(self) -> None:
        """Hear that a problem has passed its checks."""

    def checkpoint(self, checkpoint: Checkpoint, gap: float) -> None:
        pass

    def blocks_begun(self, done: int, total: int) -> None:
        """Hear how far a pass over the costs has come."""

    def solved(self, count: int = 1) -> None:
        pass

    def close(self) -> None:
        pass


def _can_redraw() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


class _Lines:
    """Standard error for a log file: each redrawing of the bar becomes a line."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)


class Bar(Progress):
    """It appears with the first report, so that an error in the input stands alone."""

    def __init__(self, problems: int) -> None:
        self._problems = problems
        self._bar: Any = None
        self._text, self._pass_began, self._has_started = "finding a first answer", 0.0, False
        self._last_shown = time.perf_counter()

    def _show(self, text: str, solved: int) -> None:
        from tqdm import tqdm

        if self._bar is None:
            form = "{desc}" if self._problems == 1 else None
            style = {} if _can_redraw() else {"file": _Lines(), "mininterval": _SECONDS_PER_LINE}
            self._bar = tqdm(desc=text, total=self._problems, bar_format=form, miniters=0, **style)
        self._bar.set_description_str(text, refresh=False)
        self._bar.update(solved)
        self._last_shown = time.perf_counter()

    def started(self) -> None:
        self._has_started = True

    def blocks_begun(self, done: int, total: int) -> None:
        now = time.perf_counter()
        if not done or not self._pass_began:
            self._pass_began = now
        if self._has_started and now - self._last_shown > _QUIET_SECONDS:
            spent = now - self._pass_began
            text = self._text
            if spent > _QUIET_SECONDS:
                left = spent * (total - done) / done
                text += f"  (this pass: {done / total:.0%}, about {left:.0f} s left)"
            self._show(text, solved=0)

    def checkpoint(self, checkpoint: Checkpoint, gap: float) -> None:
        self._text = (
            f"{checkpoint.seconds:.1f} s  iteration {checkpoint.iteration}  "
            f"objective {checkpoint.objective:.8g}  bound {checkpoint.lower_bound:.8g}  "
            f"gap {gap:.1e}"
        )
        self._show(self._text, solved=0)

    def solved(self, count: int = 1) -> None:
        self._show("solved" if self._bar is None else self._bar.desc, solved=count)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def progress_report(verbose: bool | Progress, problems: int) -> Iterator[Progress]:
    """The command line passes a `Progress` of its own as `verbose`."""
    if not isinstance(verbose, Progress):
        verbose = Bar(problems) if verbose else Progress()
    with closing(verbose) as progress, reporting(progress.blocks_begun):
        yield progress
