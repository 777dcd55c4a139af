"""Every projection agrees with a general solver, over all of its keywords."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")
# Whole numbers make ties, and thresholds that land exactly on an entry.
ENTRIES = st.integers(-3, 3).map(float) | st.floats(-4, 4, width=32)
RADII = st.sampled_from([0.0, 1.0, 2.0]) | st.floats(0.01, 12)

# For each function: the term added to |z - x|^2 / 2, and the constraints.
PROBLEMS = {
    ss.project_simplex: lambda z, radius: (0, [z >= 0, cp.sum(z) == radius]),
    ss.project_l1_ball: lambda z, radius: (0, [cp.norm1(z) <= radius]),
    ss.prox_linf: lambda z, step: (step * cp.norm_inf(z), []),
    ss.project_l1inf_ball: lambda z, radius: (0, [cp.sum(cp.max(cp.abs(z), axis=1)) <= radius]),
    ss.project_max_heap: lambda z, parents: (
        0,
        [z >= 0] + ([z[parents >= 0] <= z[parents[parents >= 0]]] if parents.max() >= 0 else []),
    ),
}


def batches(slice_axes, max_side):
    shapes = st.tuples(
        array_shapes(min_dims=0, max_dims=2, max_side=2),
        array_shapes(min_dims=slice_axes, max_dims=slice_axes, max_side=max_side),
    )
    dtypes = st.sampled_from([np.float32, np.float64])
    return arrays(dtypes, shapes.map(lambda s: s[0] + s[1]), elements=ENTRIES, fill=st.nothing())


def draw_radii(data, batch_shape):
    shape = data.draw(st.sampled_from([(), batch_shape[-1:], batch_shape]))
    return data.draw(arrays(float, shape, elements=RADII))


def call_with_any_out(data, function, x, argument, **keywords):
    x = x.copy()
    out = data.draw(st.sampled_from([None, x, np.empty_like(x, order="F")]))
    result = function(x, argument, out=out, **keywords)
    assert (result.shape, result.dtype) == (x.shape, x.dtype)
    assert out is None or result is out
    return result


def call_along_any_axis(data, function, x, argument):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    result = call_with_any_out(data, function, np.moveaxis(x, -1, axis), argument, axis=axis)
    return np.moveaxis(result, axis, -1)


def assert_optimal(function, x, argument, result):
    z = cp.Variable(x.shape)
    term, constraints = PROBLEMS[function](z, argument)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(z - x) / 2 + term), constraints)
    best = problem.solve(cp.CLARABEL)
    # At a tie the solver's point is only as good as the square root of its tolerance.
    np.testing.assert_allclose(result, z.value, atol=2e-3)
    z.value = result.astype(float)
    tolerance = max(20 * float(np.finfo(x.dtype).eps), 1e-7)
    assert problem.objective.value == pytest.approx(best, rel=tolerance, abs=10 * tolerance)
    for constraint in constraints:
        assert np.max(constraint.violation()) <= 50 * np.finfo(x.dtype).eps


def assert_each_optimal(function, x, radii, batch_shape, result):
    for index in np.ndindex(batch_shape):
        assert_optimal(
            function, x[index], np.broadcast_to(radii, batch_shape)[index], result[index]
        )


@pytest.mark.parametrize("function", [ss.project_simplex, ss.project_l1_ball, ss.prox_linf])
@given(x=batches(1, 12), data=st.data())
def test_thresholding_is_optimal(function, x, data):
    radii = draw_radii(data, x.shape[:-1])
    result = call_along_any_axis(data, function, x, radii)
    assert_each_optimal(function, x, radii, x.shape[:-1], result)


@given(x=batches(2, 6), data=st.data())
def test_l1inf_ball_is_optimal(x, data):
    radii = draw_radii(data, x.shape[:-2])
    result = call_with_any_out(data, ss.project_l1inf_ball, x, radii)
    assert_each_optimal(ss.project_l1inf_ball, x, radii, x.shape[:-2], result)


@given(x=batches(1, 24), data=st.data())
def test_max_heap_is_optimal(x, data):
    length = x.shape[-1]
    named = {
        "binary": [-1, *np.repeat(range(length), 2)][:length],
        "chain": list(range(-1, length - 1)),
        "star": [-1] + [0] * (length - 1),
    }
    tree = data.draw(st.sampled_from([*named, list, ss.Tree]))
    if tree in named:
        parents = np.array(named[tree])
    else:
        order = [*data.draw(st.permutations(range(length))), -1]
        parents = np.empty(length, int)
        for position in range(length):
            parents[order[position]] = order[data.draw(st.integers(-1, position - 1))]
        tree = tree(parents)
    result = call_along_any_axis(data, ss.project_max_heap, x, tree)
    for index in np.ndindex(x.shape[:-1]):
        assert_optimal(ss.project_max_heap, x[index], parents, result[index])
