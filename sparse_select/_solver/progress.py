"""Live progress on standard error."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from .._results import Checkpoint


class Progress:
    """Reports nothing; `shown` gives the kind that does."""

    def checkpoint(self, checkpoint: Checkpoint, gap: float) -> None:
        pass

    def solved(self) -> None:
        pass


class _Bar(Progress):
    """It appears with the first report, so that an error in the input stands alone."""

    def __init__(self, problems: int) -> None:
        self._problems = problems
        self._bar: Any = None

    def _show(self, text: str, solved: int) -> None:
        from tqdm import tqdm

        if self._bar is None:
            form = "{desc}" if self._problems == 1 else None
            self._bar = tqdm(desc=text, total=self._problems, bar_format=form, miniters=0)
        self._bar.set_description_str(text, refresh=False)
        self._bar.update(solved)

    def checkpoint(self, checkpoint: Checkpoint, gap: float) -> None:
        self._show(
            f"{checkpoint.seconds:.1f} s  iteration {checkpoint.iteration}  "
            f"objective {checkpoint.objective:.8g}  bound {checkpoint.lower_bound:.8g}  "
            f"gap {gap:.1e}",
            solved=0,
        )

    def solved(self) -> None:
        self._show("solved" if self._bar is None else self._bar.desc, solved=1)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def shown(verbose: bool, problems: int) -> Iterator[Progress]:
    if not verbose:
        yield Progress()
        return
    with closing(_Bar(problems)) as bar:
        yield bar
