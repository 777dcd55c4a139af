"""Optimality conditions on every path through the kernels: tails, lanes, samples and threads."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")
BY_THRESHOLD = [ss.project_simplex, ss.project_l1_ball, ss.prox_linf]


def by_sorting(project, x, radius):
    """The answer along the last axis, in extended precision."""
    x, radius = x.astype(np.longdouble), np.asarray(radius)[..., None]
    heights = x if project is ss.project_simplex else np.abs(x)
    top = heights.max(axis=-1, keepdims=True)
    gaps = np.cumsum(np.sort(top - heights), axis=-1)
    depth = ((radius + gaps) / np.arange(1, x.shape[-1] + 1)).min(axis=-1, keepdims=True)
    if project is ss.project_simplex:
        return np.maximum(heights - top + depth, 0)
    kept = np.sign(x) * np.maximum(heights - top + np.minimum(depth, top), 0)
    return kept if project is ss.project_l1_ball else x - kept


def assert_exact(project, x, radius, axis=-1):
    expected = by_sorting(project, np.moveaxis(x, axis, -1), radius)
    rounding = 16 * np.finfo(x.dtype).eps * max(np.abs(expected).max(), 1e-30)
    rounding += 16 * np.finfo(float).eps * np.abs(x).max() * (project is ss.prox_linf)
    result = np.moveaxis(project(x, radius, axis=axis), axis, -1)
    assert_allclose(result, expected.astype(float), rtol=0, atol=rounding)


@pytest.mark.parametrize("project", BY_THRESHOLD)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_tail_length_along_every_axis(project, dtype):
    rng = np.random.default_rng(0)
    for length in [*range(1, 140), *range(505, 522)]:
        for others in 1, 1 + length % 19:
            x = rng.normal(size=(others, length)).astype(dtype)
            radius = length * 10 ** rng.uniform(-3, 0.3, others)
            assert_exact(project, x, radius)
            assert_exact(project, x.T.copy(), radius, axis=0)


@pytest.mark.parametrize("project", BY_THRESHOLD)
@settings(max_examples=200)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(30, 9, 1), (3, 700, 1), (2, 70, 21), (2, 5000, 1), (1, 300, 2)]),
    st.sampled_from([0, 1e6, -1e15]),
    st.sampled_from([0, 1, 9]),
)
def test_ties_offsets_and_neighbours_of_any_scale(project, seed, shape, offset, decimals):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=shape).round(decimals) * 10.0 ** rng.integers(
        -3, 4, (shape[0], 1, shape[2])
    )
    radius = 10 ** rng.uniform(-3, 4, (shape[0], shape[2]))
    assert_exact(project, x + offset, radius, axis=1)


@settings(max_examples=400)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(1, 9), (7, 3), (20, 300), (70, 1), (65, 40), (300, 9)]),
    st.floats(0.001, 0.999),
    st.sampled_from([0, 1e-3, 1, 1e3]),
)
def test_l1inf_optimality_and_idempotence(seed, shape, share, sampled_rows_size):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=shape).round(1 + seed % 5) * rng.lognormal(0, seed % 3, (shape[0], 1))
    x[::16] *= sampled_rows_size if len(x) > 1 else 1
    radius = share * np.abs(x).max(axis=1).sum()
    z = ss.project_l1inf_ball(x, radius)
    levels, removed = np.abs(z).max(axis=1), np.abs(x - z).sum(axis=1)
    assert levels.sum() == pytest.approx(radius, rel=1e-13)
    assert_allclose(removed[levels > 0], removed.max(), atol=1e-12 * np.abs(x).max())
    assert_allclose(ss.project_l1inf_ball(z, radius), z, atol=1e-13 * radius)


@pytest.mark.parametrize("project", [ss.project_simplex, ss.project_l1_ball, ss.project_max_heap])
@given(st.integers(0, 10**6), st.integers(1, 600))
def test_projecting_twice_changes_nothing(project, seed, length):
    z = project(np.random.default_rng(seed).normal(size=(9, length)))
    assert_allclose(project(z), z, rtol=0, atol=32 * np.finfo(float).eps)


@pytest.mark.parametrize("project", BY_THRESHOLD)
@pytest.mark.parametrize("sampled", [-3.0, 3.0])
def test_a_misleading_sample_changes_nothing(project, sampled):
    x = np.random.default_rng(0).random((20, 16, 1024)) + 3
    x[:, 0] += sampled
    assert_exact(project, x.ravel(), x.size / 8)


@pytest.mark.parametrize("project", BY_THRESHOLD)
@pytest.mark.parametrize("shape", [(600_001,), (3, 300_001), (3000, 301), (40_000, 17)])
@pytest.mark.parametrize("share", [1e-5, 0.1])
def test_threads_change_no_bit(project, shape, share):
    x, results = np.random.default_rng(0).normal(size=shape), []
    for threads in 1, 2, None:
        ss.set_num_threads(threads)
        results.append(project(x, share * shape[-1]))
    assert_array_equal(results[0], results[1])
    assert_exact(project, x, share * shape[-1])


@pytest.mark.parametrize("shape", [(1, 3000, 700), (9, 300, 150)])
@pytest.mark.host_only
def test_threads_change_no_bit_along_another_axis(shape):
    x, results = np.random.default_rng(0).random(shape, np.float32), []
    for threads in 1, 2, 5:
        ss.set_num_threads(threads)
        results.append(ss.project_simplex(x, shape[1] / 8, axis=1))
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])
    assert_exact(ss.project_simplex, x, shape[1] / 8, axis=1)


@pytest.mark.parametrize("shape", [(1, 300_000), (701, 500), (5, 70, 1000)])
@pytest.mark.host_only
def test_threads_change_no_bit_of_the_l1inf_ball(shape):
    x, results = np.random.default_rng(0).normal(size=shape), []
    for threads in 1, 2, None:
        ss.set_num_threads(threads)
        results.append(ss.project_l1inf_ball(x, shape[-2]))
    assert_array_equal(results[0], results[1])
    assert_allclose(np.abs(results[1]).max(axis=-1).sum(axis=-1), shape[-2], rtol=1e-13)


@pytest.mark.parametrize("project", BY_THRESHOLD)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("length", [5, 77, 70_001])
def test_one_bad_entry_spoils_only_its_slice(project, bad, length):
    x = np.random.default_rng(0).normal(size=(9, length))
    expected = project(x, 1.0)
    x[4, -1], expected[4] = bad, np.nan
    assert_allclose(project(x, 1.0), expected, atol=1e-14)
    assert_allclose(project(x.T.copy(), 1.0, axis=0).T, expected, atol=1e-14)
