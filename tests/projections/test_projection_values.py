"""Answers known by hand or from optimality conditions, on awkward values and at scale."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import isotonic_regression

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")
LENGTH = 100_000
PATTERNS = {
    "equal": np.full(LENGTH, 0.3),
    "ascending": np.linspace(0, 1, LENGTH),
    "descending": np.linspace(1, 0, LENGTH),
    "geometric": 0.999 ** np.arange(LENGTH),
    "halving": 0.5 ** np.arange(LENGTH),
    "spike": np.r_[1.0, np.full(LENGTH - 1, 0.3)],
    "heavy-tailed": np.abs(np.random.default_rng(0).standard_cauchy(LENGTH)),
}
patterns = pytest.mark.parametrize("x", PATTERNS.values(), ids=PATTERNS)


def decreasing_fit(x, weights=None):
    return np.maximum(isotonic_regression(x, weights=weights, increasing=False).x, 0)


@pytest.mark.parametrize(
    ("x", "dtype", "expected"),
    [
        ([2e8, 3e8], np.float32, [0, 1]),
        ([1e17, 1e17, 0], np.float64, [0.5, 0.5, 0]),
        ([1e7, 1e7 + 1, 1e7 + 1], np.float32, [0, 0.5, 0.5]),
        ([1] * 4096, np.float16, [1 / 4096] * 4096),
        ([0, 0, -np.inf], np.float64, [0.5, 0.5, 0]),
        ([0.4, 0.3, -0.4, 0.5], np.float64, [1 / 3, 7 / 30, 0, 13 / 30]),
        ([1e308, -1e308], np.float64, [1, 0]),
    ],
)
def test_simplex_by_hand(x, dtype, expected):
    result = ss.project_simplex(np.array(x, dtype))
    assert result.dtype == dtype
    assert_allclose(result, expected, rtol=1e-15)


def test_long_dense_float32_simplex_sums_to_the_radius():
    x = np.random.default_rng(0).random(10**7, np.float32)
    result = ss.project_simplex(x, x.size / 8)
    assert np.count_nonzero(result) > x.size / 3
    assert result.sum(dtype=float) == pytest.approx(x.size / 8, rel=1e-6)


@pytest.mark.parametrize("size", [1e17, 1e300])
def test_a_small_radius_survives_large_entries(size):
    assert_array_equal(ss.project_l1_ball([size, -size, 1]), [0.5, -0.5, 0])
    result = ss.project_l1inf_ball([[size, -size]] * 3 + [[size, 1]])
    assert_allclose(result, [[1 / 3, -1 / 3]] * 3 + [[0, 0]], rtol=1e-15)


def test_l1inf_levels_sum_to_a_radius_below_the_rounding_of_the_entries():
    x = 1e17 + 16.0 * np.random.default_rng(0).integers(0, 3, (500, 6, 5))
    assert_allclose(ss.project_l1inf_ball(x).max(axis=2).sum(axis=1), 1, rtol=1e-14)


def test_l1inf_ball_keeps_a_low_row_whose_sum_is_large():
    result = ss.project_l1inf_ball([[0, 3], [1, 1]], 2)
    assert_allclose(result, [[0, 5 / 3], [1 / 3, 1 / 3]], rtol=1e-15)


@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**1021])
def test_extreme_scales_give_scaled_answers(scale):
    x = np.random.default_rng(0).uniform(-4, 4, (40, 40))
    for function in ss.project_simplex, ss.project_l1_ball, ss.prox_linf, ss.project_l1inf_ball:
        assert_allclose(function(x * scale, 6 * scale) / scale, function(x, 6), atol=1e-13)
    assert_allclose(ss.project_max_heap(x * scale) / scale, ss.project_max_heap(x), atol=1e-13)


def test_radius_zero_gives_zeros_and_step_zero_a_copy():
    x = np.array([[0.3, -2.0], [0.7, 0.7]])
    for function in ss.project_simplex, ss.project_l1_ball, ss.project_l1inf_ball:
        assert_array_equal(function(x, 0), np.zeros((2, 2)))
    assert_array_equal(ss.prox_linf(x, 0), x)


def test_infinite_radius_gives_a_copy_and_infinite_step_zeros():
    x = np.array([[0.3, -2.0], [0.7, 0.7]])
    assert_array_equal(ss.project_l1_ball(x, np.inf), x)
    assert_array_equal(ss.project_l1inf_ball(x, np.inf), x)
    assert_array_equal(ss.prox_linf(x, np.inf), np.zeros((2, 2)))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    ("function", "x"),
    [
        (ss.project_l1_ball, [0.1, 0.2]),
        (ss.project_l1_ball, [-0.1, -0.0, 0.7]),
        (ss.project_l1inf_ball, [[0.1, -0.2], [0.7, -0.0]]),
        (ss.project_max_heap, [0.7, 0.1, 0.7, 0.1, -0.0]),
    ],
)
def test_a_feasible_point_is_copied_bit_for_bit(function, x, dtype):
    x = np.array(x, dtype)
    result = function(x)
    assert result.tobytes() == x.tobytes()
    assert not np.shares_memory(result, x)


@patterns
@pytest.mark.parametrize("radius", [0.701, 100.0])
def test_long_patterns_match_a_sort(x, radius):
    sums = np.cumsum(np.sort(x)[::-1], dtype=np.longdouble)
    threshold = float(np.max((sums - radius) / np.arange(1, LENGTH + 1)))
    close = {"rtol": 1e-13, "atol": 1e-14 * x.max()}
    assert_allclose(ss.project_simplex(x, radius), np.maximum(x - threshold, 0), **close)
    clipped = np.minimum(x, max(threshold, 0))
    assert_allclose(ss.prox_linf(-x, radius), -clipped, **close)
    assert_allclose(ss.project_l1_ball(-x, radius), clipped - x, **close)


@patterns
@pytest.mark.parametrize("rows", [1, 100, LENGTH])
@pytest.mark.parametrize("share", [1e-4, 0.3, 0.99])
def test_l1inf_ball_takes_equal_mass_from_each_open_row(x, rows, share):
    x = x.reshape(rows, -1)
    radius = share * x.max(axis=1).sum()
    result = ss.project_l1inf_ball(x, radius)
    levels, removed = result.max(axis=1), (x - result).sum(axis=1)
    assert_array_equal(result, np.minimum(x, levels[:, None]))
    assert levels.sum() == pytest.approx(radius, rel=1e-10)
    assert_allclose(removed[levels > 0], removed.max(), rtol=1e-9)


@patterns
def test_chain_matches_isotonic_regression(x):
    assert_allclose(ss.project_max_heap(x - 0.1, "chain"), decreasing_fit(x - 0.1), atol=1e-10)


@patterns
def test_star_clips_its_leaves_at_the_root(x):
    root = decreasing_fit(np.r_[x[0], np.sort(x[1:])[::-1]])[0]
    assert_allclose(ss.project_max_heap(x, "star"), np.r_[root, np.minimum(x[1:], root)])


def test_shuffled_chain_of_a_million_nodes():
    generator = np.random.default_rng(0)
    nodes = generator.permutation(10**6)
    parents = np.empty_like(nodes)
    parents[nodes] = np.r_[-1, nodes[:-1]]
    x = generator.normal(size=nodes.size)
    assert_allclose(ss.project_max_heap(x, parents)[nodes], decreasing_fit(x[nodes]), atol=1e-12)


def test_caterpillar_of_a_million_nodes():
    # The rising spine pools into one block, which inherits every leg and absorbs the highest.
    half = 500_000
    spine, legs = np.linspace(1, 2, half), np.random.default_rng(0).uniform(0, 1.5, half)
    legs[-1000:] += 2
    parents = np.r_[np.arange(half) - 1, np.arange(half)]
    weights = np.r_[half, np.ones(half)]
    level = decreasing_fit(np.r_[spine.mean(), np.sort(legs)[::-1]], weights)[0]
    result = ss.project_max_heap(np.r_[spine, legs], parents)
    assert_allclose(result, np.r_[np.full(half, level), np.minimum(legs, level)], rtol=1e-10)


@pytest.mark.parametrize("length", [1, 2, 6, 15, 16, 17, 100, 1023, 2048, 5000])
@pytest.mark.parametrize("trend", [-2, 0, 2])
def test_a_binary_heap_agrees_with_the_same_tree_in_another_order(length, trend):
    x = np.random.default_rng(length).normal(size=(3, length)) + np.linspace(0, trend, length)
    parents = ((np.arange(length) - 1) // 2)[::-1]
    reversed_tree = np.where(parents < 0, -1, length - 1 - parents)
    expected = ss.project_max_heap(x[:, ::-1], reversed_tree)[:, ::-1]
    np.testing.assert_allclose(ss.project_max_heap(x), expected, atol=1e-12)
