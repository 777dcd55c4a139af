"""Run the kernels of a packed batch across threads, and read single results out of their arrays."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sparse_select_kernels.cpu.batch.pairwise import pairwise_range
from sparse_select_kernels.cpu.batch.relaxation import solve_range
from sparse_select_kernels.cpu.batch.subsets import select_range
from sparse_select_kernels.cpu.batch.tiny import scratch_size
from sparse_select_kernels.cpu.runtime.clock import is_past
from sparse_select_kernels.cpu.runtime.interrupts import deliver_interrupts
from sparse_select_kernels.cpu.runtime.threads import map_in_order
from sparse_select_kernels.records import (
    FIGURES,
    OBJECTIVE,
    SECONDS,
    Answers,
    Array,
    DeviceArray,
    Packed,
    Subsets,
)

from .._labels import Labels, names_of
from .._relaxation.progress import Progress
from .._results import Checkpoint, Entries, Selection, Solution, Status
from . import tuning
from .results import Compiled, Solutions


class TinyProblems(NamedTuple):
    places: Array  # In the caller's batch.
    packed: Packed
    on_gpu: DeviceArray | None  # The costs, if they came from one whose kernel can propose answers.
    deadline: float


def _propose_on_gpu(problems: TinyProblems, answers: Answers) -> None:
    from sparse_select_kernels.cuda.solver.small import propose

    count = problems.places.size
    for first in range(0, count, tuning.PROBLEMS_PER_LAUNCH):
        deliver_interrupts()
        if not is_past(problems.deadline):
            last = min(first + tuning.PROBLEMS_PER_LAUNCH, count)
            propose(first, last, problems.on_gpu, problems.packed, answers)


def _answered(
    problems: TinyProblems, progress: Progress, kernel: Callable[..., None], *more: Any
) -> Answers:
    packed, count, started = problems.packed, problems.places.size, time.perf_counter()
    shares, levels, prices = map(
        np.empty, (packed.costs.size, packed.penalty.size, packed.weight.size)
    )
    answers = Answers(shares, levels, prices, np.full((count, FIGURES), np.nan))
    if problems.on_gpu is not None:
        _propose_on_gpu(problems, answers)
    step = tuning.SMALL_PAIRS_AT_ONCE * count // packed.costs.size
    room = scratch_size(packed)

    def answer(first: int) -> None:
        last = min(first + step, count)
        if not is_past(problems.deadline):
            kernel(first, last, packed, answers, np.empty(room), *more)

    map_in_order(answer, range(0, count, step), count)
    answers.figures[:, SECONDS] = (time.perf_counter() - started) / count
    progress.solved(int(np.isfinite(answers.figures[:, OBJECTIVE]).sum()))
    return answers


def _lines(values: Array, starts: Array, wanted: Array) -> Array | None:
    """The `wanted` problems' values as a matrix, if all problems have equally many."""
    if np.ptp(np.diff(starts)):
        return None
    lines = values.reshape(starts.size - 1, -1)
    return lines if wanted.size == len(lines) else lines[wanted]


class CompiledSolutions(Compiled[Solution]):
    def __init__(self, problems: TinyProblems, answers: Answers, status: Status) -> None:
        packed, self._answers, self._status = problems.packed, answers, status
        self._starts = packed.pair_start, packed.row_start, packed.column_start
        self.solved = np.flatnonzero(np.isfinite(answers.figures[:, OBJECTIVE]))
        self.places, self.figures = problems.places[self.solved], answers.figures[self.solved]

    def spans(self, position: int) -> list[slice]:
        """Of the problem's pairs, rows and columns."""
        index = self.solved[position]
        return [slice(start[index], start[index + 1]) for start in self._starts]

    def item(self, position: int) -> Solution:
        shares, levels, prices = (
            values[span] for values, span in zip(self._answers, self.spans(position), strict=False)
        )
        by_column = shares.reshape(levels.size, prices.size).T
        columns, rows = by_column.nonzero()
        objective, bound, floor, gap, iterations, seconds = self.figures[position].tolist()
        return Solution(
            status=self._status,
            levels=levels.copy(),
            objective=objective,
            lower_bound=bound,
            floor=floor,
            gap=gap,
            prices=prices.copy(),
            n_iter=int(iterations),
            seconds=seconds,
            history=(Checkpoint(int(iterations), seconds, objective, bound),),
            _entries=Entries(
                np.bincount(columns, None, prices.size), rows, by_column[columns, rows]
            ),
        )

    def row_values(self) -> Array | None:
        return _lines(self._answers.levels, self._starts[1], self.solved)

    def shares(self) -> Array | None:
        return _lines(self._answers.shares, self._starts[0], self.solved)


def dense_shares(solutions: Solutions, shape: tuple[int, ...]) -> Array:
    """Problems x pairs, where each problem has this `shape`."""
    compiled, shares = solutions._compiled, np.empty((len(solutions), shape[0] * shape[1]))
    if isinstance(compiled, CompiledSolutions) and (known := compiled.shares()) is not None:
        if not solutions._others:
            return known
        shares[compiled.places] = known
    for place in solutions._others:
        shares[place] = solutions[place].assignment.toarray().ravel()
    return shares


def solve_tiny(problems: TinyProblems, progress: Progress) -> CompiledSolutions:
    return CompiledSolutions(problems, _answered(problems, progress, solve_range), Status.OPTIMAL)


def solve_tiny_pairwise(
    problems: TinyProblems, progress: Progress, pairs: Array
) -> CompiledSolutions:
    starts = np.append(0, np.cumsum(np.diff(problems.packed.row_start) ** 2))
    answers = _answered(problems, progress, pairwise_range, pairs, starts)
    return CompiledSolutions(problems, answers, Status.STATIONARY)


class CompiledSelections(Compiled[Selection]):
    def __init__(
        self,
        problems: TinyProblems,
        progress: Progress,
        labels: list[Labels],
        *,
        prove: bool,
        exact: bool,
    ) -> None:
        packed, count, targets = problems.packed, problems.places.size, problems.packed.weight.size
        self._subsets = Subsets(
            is_chosen=np.zeros(packed.penalty.size, bool),
            labels=np.empty(targets, np.int64),
            target_costs=np.empty(targets),
            figures=np.zeros((count, FIGURES)),
        )
        answers = _answered(problems, progress, select_range, self._subsets, bool(exact))
        self._relaxations = CompiledSolutions(problems, answers, Status.OPTIMAL)
        solved, self.places = self._relaxations.solved, self._relaxations.places
        self.figures, self._labels = self._subsets.figures[solved], labels
        self._weight, self._row_start = packed.weight, packed.row_start
        self._tols = packed.tol[solved] if prove else np.full(solved.size, -1.0)

    def item(self, position: int) -> Selection:
        relaxation, names = self._relaxations.item(position), self._labels[self.places[position]]
        _, rows, columns = self._relaxations.spans(position)
        indices, labels = self._subsets.is_chosen[rows].nonzero()[0], self._subsets.labels[columns]
        cost, bound, _, gap, _, _ = self.figures[position].tolist()
        servers = indices[labels[is_served := labels >= 0]]
        return Selection(
            status=Status.OPTIMAL if gap <= self._tols[position] else Status.FEASIBLE,
            indices=indices,
            labels=labels.copy(),
            cost=cost,
            lower_bound=bound,
            gap=gap,
            seconds=relaxation.seconds,
            history=(Checkpoint(relaxation.n_iter, relaxation.seconds, cost, bound),),
            relaxation=relaxation,
            target_costs=self._subsets.target_costs[columns].copy(),
            loads=np.bincount(labels + 1, self._weight[columns], indices.size + 1)[1:].astype(
                float
            ),
            _entries=Entries(is_served.astype(np.int64), servers, np.ones(servers.size)),
            names=names_of(names.rows, indices),
            _target_index=names.targets,
        )

    def row_values(self) -> Array | None:
        chosen = _lines(self._subsets.is_chosen, self._row_start, self._relaxations.solved)
        if chosen is None or not chosen.size or np.ptp(chosen.sum(axis=1)):
            return None
        return chosen.nonzero()[1].reshape(len(chosen), -1)
