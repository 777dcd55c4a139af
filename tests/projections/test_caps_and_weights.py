"""The capped simplex and the weighted l1 ball."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")


@st.composite
def cases(draw, lengths=(1, 2, 7, 20, 300)):
    """Rows with ties, terms with zeros, and radii from nothing to all that the terms allow."""
    rng, length = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.sampled_from(lengths))
    x = rng.normal(size=(11, length)).round(draw(st.sampled_from([0, 9])))
    terms = rng.random(draw(st.sampled_from([(), (length,), (11, 1), (11, length)])))
    terms = terms.round(draw(st.sampled_from([1, 9])))
    shares = rng.choice([0, 1e-6, 0.1, 0.5, 0.99, 1], 11)
    return x, terms, shares


def nearest(x, constraints):
    z = cp.Variable(x.size)
    cp.Problem(cp.Minimize(cp.sum_squares(z - x)), constraints(z)).solve("CLARABEL")
    return z.value


@settings(max_examples=25)
@given(cases((1, 2, 7, 20)))
def test_both_agree_with_cvxpy(case):
    x, terms, shares = case
    x, terms, share = x[0], np.broadcast_to(terms, x.shape)[0], shares[0]
    radius = share * terms.sum()
    expected = nearest(x, lambda z: [z >= 0, z <= terms, cp.sum(z) == radius])
    assert_allclose(ss.project_simplex(x, radius, upper=terms), expected, atol=1e-3)
    expected = nearest(x, lambda z: [terms @ cp.abs(z) <= radius])
    assert_allclose(ss.project_l1_ball(x, radius, weights=terms), expected, atol=1e-3)


@given(cases(), st.sampled_from([0, -50, 1e9, 1e15, 1e16, 1e17]))
def test_the_capped_simplex_meets_its_optimality_conditions(case, offset):
    x, upper, shares = case
    x, caps = x + offset, np.broadcast_to(upper, x.shape)
    radii = shares * caps.sum(axis=1)
    z = ss.project_simplex(x, radii, upper=upper)
    assert ((z >= 0) & (z <= caps)).all()
    assert_allclose(z.sum(axis=1), radii, rtol=1e-9)
    pull = x - offset - z  # What may still rise pulls no harder than what may fall.
    rising, falling = np.where(z < caps, pull, -np.inf), np.where(z > 0, pull, np.inf)
    assert (rising.max(axis=1) <= falling.min(axis=1) + 1e-12).all()
    assert_allclose(ss.project_simplex(x.T, radii, upper=caps.T, axis=0), z.T, atol=1e-12)


@given(cases(), st.sampled_from([1, 1e-12, 1e12]))
def test_the_weighted_ball_meets_its_optimality_conditions(case, scale):
    x, weights, shares = case
    rates = np.broadcast_to(weights, x.shape)
    radii = shares * (rates * np.abs(x)).sum(axis=1)
    z = ss.project_l1_ball(scale * x, scale * radii, weights=weights) / scale
    assert_allclose((rates * np.abs(z)).sum(axis=1), radii, rtol=1e-9, atol=1e-14)
    t = (np.abs(x - z) / np.where(rates > 0, rates, np.inf)).max(axis=1, keepdims=True)
    assert_allclose(z, np.sign(x) * np.maximum(np.abs(x) - t * rates, 0), atol=1e-9)


def test_loose_terms_give_the_plain_projections():
    x = np.random.default_rng(0).normal(size=(20, 30)).astype(np.float32)
    assert_allclose(ss.project_simplex(x, upper=np.inf), ss.project_simplex(x), atol=1e-6)
    assert_allclose(ss.project_l1_ball(x, weights=1), ss.project_l1_ball(x), atol=1e-6)
    assert_array_equal(ss.project_l1_ball(x, np.inf, weights=2), x)


def test_masks_and_bad_slices():
    x = [[3, 0, -np.inf], [1, -np.inf, -np.inf], [np.nan, 0, 0], [np.inf, 0, 0]]
    z = ss.project_simplex(x, upper=0.7)
    assert_allclose(z[0], [0.7, 0.3, 0])
    assert np.isnan(z[1:]).all()
    assert np.isnan(ss.project_l1_ball(x, weights=[0, 1, 1])).all()
    assert ss.project_simplex(np.empty((0, 3)), upper=1).shape == (0, 3)


@pytest.mark.parametrize(
    ("project", "terms", "message"),
    [
        (ss.project_simplex, {"upper": 0.2}, "upper sums to 0.6 along a slice"),
        (ss.project_simplex, {"upper": [1, -1, 1]}, r"upper\[1\] is -1"),
        (ss.project_l1_ball, {"weights": np.inf}, "weights must be finite"),
        (ss.project_l1_ball, {"weights": [1, 2]}, "weights must broadcast to the shape of x"),
    ],
)
def test_bad_terms_are_named(project, terms, message):
    with pytest.raises(ValueError, match=message):
        project(np.ones((2, 3)), **terms)


@pytest.mark.parametrize("low", [np.finfo(float).min, -1e300, -1e30, -1e9])
def test_entries_far_below_take_what_the_caps_leave(low):
    assert_allclose(ss.project_simplex([0, low, low], upper=0.5), [0.5, 0.25, 0.25])
    assert_allclose(ss.project_simplex([0, low, low], upper=[0.5, 0.1, 1]), [0.5, 0.1, 0.4])
    neighbours = [0, low / 32, np.nextafter(low / 32, -np.inf)]
    assert ss.project_simplex(neighbours, upper=0.6).sum() == pytest.approx(1)
