"""float32 slices are searched in float32. Their results must still be right to its rounding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")
EPS = np.finfo(np.float32).eps
BY_THRESHOLD = [ss.project_simplex, ss.project_l1_ball, ss.prox_linf]
PATTERNS = {
    "equal": lambda _, shape: np.full(shape, 0.3),
    "two values": lambda rng, shape: rng.choice([0.1, 0.7], shape),
    "one spike": lambda rng, shape: 1e-6 * rng.random(shape) + (np.arange(shape[1]) == 2),
    "spike and ties": lambda _, shape: np.full(shape, 0.3) + 0.9 * (np.arange(shape[1]) == 2),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "offset": lambda rng, shape: 1e4 + rng.random(shape),
}


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("shape", [(40, 13), (20, 290), (17, 3000), (7, 100_000)])
@pytest.mark.parametrize("radius", [1e-3, 1.0, 1.0001, 50.0])
def test_the_simplex_sums_to_its_radius_and_agrees_with_float64(pattern, shape, radius):
    x = PATTERNS[pattern](np.random.default_rng(0), shape).astype(np.float32)
    expected = ss.project_simplex(x.astype(float), radius)
    for result in ss.project_simplex(x, radius), ss.project_simplex(x.T.copy(), radius, axis=0).T:
        assert_allclose(result.sum(axis=1, dtype=float), radius, rtol=1e-5)
        assert_allclose(result, expected, rtol=0, atol=16 * EPS * expected.max())


@pytest.mark.parametrize("length", [5, 1000])
def test_a_clear_winner_gets_exactly_the_radius(length):
    x = np.random.default_rng(0).random((50, length), np.float32)
    x[:, 3] += 2
    assert_array_equal(ss.project_simplex(x), np.eye(length)[[3] * 50])


@pytest.mark.parametrize("project", [*BY_THRESHOLD, ss.project_l1inf_ball])
@pytest.mark.parametrize("scale", [2.0**-100, 2.0**80, 2.0**125])
@pytest.mark.parametrize("shape", [(40, 40), (3, 2000)])
@pytest.mark.parametrize(
    "radius", [6, 30]
)  # The larger one is beyond float32 at the largest scale.
@pytest.mark.host_only
def test_extreme_scales_give_scaled_answers(project, scale, shape, radius):
    x = np.random.default_rng(0).uniform(-4, 4, shape).astype(np.float32)
    result = project(x * np.float32(scale), radius * scale)
    assert_allclose(result.astype(float) / scale, project(x.astype(float), radius), atol=64 * EPS)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("shape", [(500, 9), (70, 250), (3, 5000)])
@pytest.mark.parametrize("share", [1e-7, 0.01, 0.5, 0.999])
def test_the_l1inf_ball_agrees_with_float64(pattern, shape, share):
    x = PATTERNS[pattern](np.random.default_rng(0), shape).astype(np.float32)
    radius = share * np.abs(x).max(axis=1).sum(dtype=float)
    result, expected = (ss.project_l1inf_ball(y, radius) for y in (x, x.astype(float)))
    assert np.abs(result).max(axis=1).sum(dtype=float) == pytest.approx(radius, rel=1e-6)
    assert_allclose(result, expected, rtol=0, atol=16 * EPS * np.abs(x).max())


@pytest.mark.parametrize("project", BY_THRESHOLD)
@pytest.mark.parametrize("shape", [(3, 33, 700), (2, 600, 2100)])
def test_strips_of_columns_can_be_projected_in_place(project, shape):
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    radius = np.random.default_rng(1).uniform(0, 30, (shape[0], shape[2]))
    expected = project(x.astype(float).transpose(0, 2, 1), radius).transpose(0, 2, 1)
    assert_allclose(project(x, radius, axis=1, out=x), expected, atol=64 * EPS)
