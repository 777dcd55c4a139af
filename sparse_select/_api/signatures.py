"""The types in the public functions' signatures.

A type checker cannot tell a 2-D array from a 3-D one unless its shape is annotated. So an array is
typed as one problem, and a list of matrices as a batch.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from .._results import Selection, Solution
from .arguments import each


class Shaped(Protocol):
    """An array, tensor, DataFrame, sparse matrix or `Points`."""

    @property
    def shape(self) -> tuple[int, ...]: ...


Matrix = Shaped | Sequence[Sequence[float]]
Matrices = Sequence[Matrix]
Numbers = ArrayLike | Shaped | each
RowSet = Iterable[Hashable] | int | str | each  # Positions, labels or a boolean mask.
GroupLabels = Sequence[Hashable] | Shaped | each | None
GroupLimit = float | Mapping[Any, float] | Shaped | each
WarmStart = Solution | Selection | each | None
Seed = int | np.random.Generator | each | None


class Keywords(TypedDict, total=False):
    weights: Numbers | None
    include: RowSet
    exclude: RowSet
    outlier_cost: Numbers | None
    tol: float | each
    max_iter: int | each | None
    time_limit: float | None
    verbose: bool


class PairwiseKeywords(Keywords, total=False):
    warm_start: WarmStart


class ConstraintKeywords(TypedDict, total=False):
    max_cost: float | each | None
    groups: GroupLabels
    group_min: GroupLimit
    group_max: GroupLimit | None
    capacity: Numbers | None
    demand: Numbers | None


class SolverKeywords(PairwiseKeywords, ConstraintKeywords, total=False):
    coverage: float | each


class BudgetKeywords(SolverKeywords, total=False):
    penalty: Numbers | None


class PathKeywords(SolverKeywords, total=False):
    norm: float | each


class SelectKeywords(Keywords, ConstraintKeywords, total=False):
    coverage: int | each
    warm_start: WarmStart | RowSet
    prove: bool
    exact: bool
    split: bool
    penalty: Numbers | None
    random_state: Seed
