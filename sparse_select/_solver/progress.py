"""Live progress on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._results import Checkpoint


class Progress:
    """Reports nothing; `shown` gives the kind that does."""

    def checkpoint(self, checkpoint: Checkpoint, gap: float) -> None:
        pass

    def solved(self) -> None:
        pass


class _Bar(Progress):
    def __init__(self, problems: int) -> None:
        from tqdm import tqdm

        self._is_single = problems == 1
        self.bar = tqdm(
            total=problems,
            desc="starting (the first run also compiles)" if self._is_single else "solving",
            unit=" problems",
            bar_format="[{elapsed}] {desc}" if self._is_single else None,
            miniters=0,
        )

    def checkpoint(self, checkpoint: Checkpoint, gap: float) -> None:
        if self._is_single:
            self.bar.set_description_str(
                f"iteration {checkpoint.iteration}  objective {checkpoint.objective:.8g}  "
                f"bound {checkpoint.lower_bound:.8g}  gap {gap:.1e}",
                refresh=False,
            )
            self.bar.update(0)

    def solved(self) -> None:
        self.bar.update()


@contextmanager
def shown(verbose: bool, problems: int) -> Iterator[Progress]:
    if not verbose:
        yield Progress()
        return
    progress = _Bar(problems)
    with progress.bar:
        yield progress
