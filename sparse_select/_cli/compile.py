"""`sparse-select compile`: small calls that between them reach every CPU kernel."""

import logging
from functools import partial
from itertools import product

import click
import numpy as np
from tqdm import tqdm

from sparse_select_kernels.cpu.projections import gradients
from sparse_select_kernels.cpu.runtime import cache
from sparse_select_kernels.records import Array

from .._api import projections
from .._api.select import select
from .._api.signatures import Matrix
from .._api.solvers import solve_budget, solve_pairwise, solve_penalized
from .._points import Points
from .._projections.arrays import label_heap_blocks
from .._relaxation.tuning import LARGE_WIDTH
from .._tree import Tree

_TYPES = np.float32, np.float64


@click.command("compile")
def compile_kernels() -> None:
    """Compile every CPU kernel now, so that no later call waits for one.

    The cache is beside the package, or in NUMBA_CACHE_DIR, and may then be made read-only.
    """
    logging.getLogger("sparse_select").setLevel("ERROR")
    steps = [partial(step, dtype) for step in (_projections, _matrices) for dtype in _TYPES]
    for step in tqdm(
        [*steps, _batches, _lists, _points, _exact, _constraints, _metrics],
        "compiling",
        disable=None,
    ):
        step()
    if cache.unsaved:
        folders = " or ".join(map(str, cache.folders()))
        raise OSError(
            f"could not write the kernels to {folders}; set NUMBA_CACHE_DIR to a writable folder"
        )
    folders = " and ".join(str(folder) for folder in cache.folders() if folder.is_dir())
    click.echo(f"The kernels are in {folders}")


def _projections(dtype: type[np.floating]) -> None:
    x = np.ones((2, 400), dtype)
    projections.project_simplex(x)
    projections.project_simplex(x[:, :3])
    projections.project_simplex(x, axis=0)
    projections.project_simplex(x, upper=1)
    projections.project_l1inf_ball(x)
    projections.project_max_heap(x)
    gradients.threshold_gradients(0, 0, x, x, x, x, np.empty(0), 0)
    gradients.l1inf_gradients(
        0, 0, x[None], x[None], x[None], x[None], np.empty(0), np.empty((0, 3))
    )
    gradients.gradients_with_terms(0, 0, x, x, x, x, np.empty(0), 0, x)
    gradients.heap_gradients(x, x, np.empty(x.shape, np.int64), x, np.empty((0, 2)))
    label_heap_blocks(
        projections.project_max_heap(x, Tree(np.arange(400) - 1)),
        "chain",
        np.empty(x.shape, np.int64),
    )


def _costs(dtype: type[np.floating]) -> Array:
    """Random costs leave a wide gap, so that every stage of the solvers and the search runs."""
    return np.random.default_rng(0).random((400, 60)).astype(dtype)


def _solve_every_way(costs: Matrix) -> None:
    select(costs, 6, tol=1e-9)
    solve_penalized(costs, 1.0, norm=2)


def _matrices(dtype: type[np.floating]) -> None:
    _solve_every_way(_costs(dtype))
    solve_pairwise(_costs(dtype)[:4], 1.0, 1.0)


def _batches() -> None:
    batch = [_costs(np.float64)[:4]]
    solve_budget(batch, 2)
    solve_pairwise(batch, 1.0, 1.0)
    select(batch, 2)


def _lists() -> None:
    from scipy.sparse import csr_array

    _solve_every_way(csr_array(_costs(np.float64)))


def _exact() -> None:
    """A grid leaves the relaxation undecided in many places, and forbidden pairs need a cover."""
    grid = np.indices((24, 24)).reshape(2, -1).T + np.random.default_rng(0).random((576, 2)) / 2
    select(Points(grid), 110, exact=True)
    costs = _costs(np.float64)
    select(np.where(costs < 0.1, costs, np.inf), penalty=3.0)


def _constraints() -> None:
    from scipy.sparse import csr_array

    groups = np.arange(30) % 3
    select(_costs(np.float64)[:30], 6, groups=groups, group_min=2, exact=True)
    for costs in _costs(np.float32), _costs(np.float64), csr_array(_costs(np.float64)):
        select(costs, 12, capacity=5)


def _metrics() -> None:
    from scipy.sparse import csr_array

    bits = _costs(np.float64)[:9] < 0.3
    for points, metric in (bits, "jaccard"), (bits, "gower"), (csr_array(bits), "cosine"):
        select(Points(points, metric=metric), 2)


def _points() -> None:
    plane = np.random.default_rng(0).random((1000, 2))
    solve_budget(Points(plane), 150, tol=1e-12)  # Large enough for the polish to order its rows.
    for dimensions, own_type, target_type in product((2, 8), _TYPES, _TYPES):
        points = np.random.default_rng(0).random((600, dimensions))
        select(Points(points.astype(own_type), points.astype(target_type)), 5, tol=0.1)
        many = np.random.default_rng(0).random((LARGE_WIDTH + 1, dimensions))
        select(Points(points.astype(own_type), many.astype(target_type)), 40, tol=0.1)
