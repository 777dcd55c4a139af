"""What the projections accept, what they refuse, and where they write."""

import os
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sparse_select as ss
from sparse_select_kernels.cpu.projections import schedule

pytestmark = pytest.mark.usefixtures("back_end")
FUNCTIONS = {
    "simplex": ss.project_simplex,
    "l1": ss.project_l1_ball,
    "prox": partial(ss.prox_linf, step=1.0),
    "l1inf": ss.project_l1inf_ball,
    "heap": ss.project_max_heap,
}
LAYOUTS = {
    "integers": lambda x: x.astype(np.int8),
    "list": lambda x: x.tolist(),
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "strided": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "fortran": np.asfortranarray,
    "big-endian": lambda x: x.astype(">f8"),
    "unaligned": lambda x: np.frombuffer(bytearray(b"0" + x.tobytes()), offset=1).reshape(x.shape),
}


@pytest.fixture(params=FUNCTIONS)
def project(request):
    return FUNCTIONS[request.param]


@pytest.fixture
def x():
    return np.random.default_rng(0).integers(-3, 4, (3, 4, 5)).astype(float)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_answer_and_is_not_written(project, x, layout):
    given = LAYOUTS[layout](x.copy())
    assert_array_equal(project(given), project(x.copy()), strict=True)
    assert_array_equal(given, x)


@pytest.mark.host_only
def test_layouts_share_one_compiled_version_for_each_precision(x):
    for layout in LAYOUTS.values():
        ss.project_simplex(layout(x), axis=1)
    ss.project_simplex(x.astype(np.float16))
    ss.project_simplex(x.astype(np.float32), np.ones(4, int))
    assert len(schedule.project_short_rows.signatures) == 2


@pytest.mark.parametrize("shape", [(0, 4, 5), (3, 0, 5), (3, 4, 0)])
def test_empty_input_gives_empty_output(project, shape):
    empty = np.empty(shape, np.float32)
    assert_array_equal(project(empty), empty, strict=True)


@pytest.mark.parametrize("layout", ["strided", "reversed", "fortran", "big-endian", "unaligned"])
def test_out_may_have_any_layout_and_be_the_input(project, x, layout):
    for in_place in False, True:
        out = LAYOUTS[layout](x)
        assert project(out if in_place else x, out=out) is out
        assert_array_equal(out, project(x))


@pytest.mark.parametrize("shift", [-7, -1, 0, 1, 7])
def test_out_may_overlap_the_input(project, x, shift):
    memory = np.pad(x.ravel(), 7)
    source, out = (memory[start : start + x.size].reshape(x.shape) for start in (7, 7 + shift))
    project(source, out=out)
    assert_array_equal(out, project(x))


def test_out_may_overlap_the_radius():
    x = np.array([[1.0, 2.0], [4.0, 4.0]])
    assert_array_equal(ss.project_simplex(x, x[0], out=x), [[0, 1], [1, 1]])


@pytest.mark.host_only
def test_splitting_a_batch_between_kernel_calls_changes_nothing(project, x, monkeypatch):
    expected = project(x)
    monkeypatch.setattr(schedule, "_ENTRIES_PER_CALL", 26)
    assert_array_equal(project(x), expected)


@pytest.mark.parametrize(
    ("where", "value"), [(0, np.nan), (4, np.nan), (2, np.inf), (slice(None), -np.inf)]
)
def test_a_non_finite_slice_is_nan_and_leaves_the_others_alone(project, x, where, value):
    expected = project(x)
    expected[1 if project is ss.project_l1inf_ball else (1, 2)] = np.nan
    x[1, 2, where] = value
    assert_array_equal(project(x), expected)


@pytest.mark.parametrize("bad", [-1.0, np.nan])
@pytest.mark.parametrize(
    "function", [ss.project_simplex, ss.project_l1_ball, ss.prox_linf, ss.project_l1inf_ball]
)
def test_a_bad_radius_is_named_with_its_index(function, bad):
    name = "step" if function is ss.prox_linf else "radius"
    with pytest.raises(ValueError, match=f"{name} is {bad}"):
        function(np.ones((3, 3, 3)), bad)
    with pytest.raises(ValueError, match=rf"{name}\[1\] is {bad}"):
        function(np.ones((3, 3, 3)), [1, bad, bad])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"x": 1.0}, ValueError, "x must be at least 1-D"),
        ({"x": [[1], [1, 2]]}, ValueError, "x must be a rectangular"),
        ({"x": [1j]}, TypeError, "x must hold real numbers"),
        ({"x": ["1"]}, TypeError, "x must hold real numbers"),
        ({"x": np.ma.masked_equal([1, 2], 2)}, TypeError, "x has masked entries"),
        ({"axis": 2}, ValueError, "axis 2 is out of bounds"),
        ({"axis": None}, TypeError, "axis must be an integer"),
        ({"radius": np.inf}, ValueError, "radius must be finite"),
        ({"radius": None}, TypeError, "radius must hold real numbers"),
        ({"radius": [1, 1, 1]}, ValueError, r"radius .* shape \(2,\)"),
        ({"out": [0.0]}, TypeError, "out must be a NumPy array"),
        ({"out": np.ones((2, 3), int)}, TypeError, "out must have the result's dtype"),
        ({"out": np.ones((3, 2))}, ValueError, "out must have the shape"),
        ({"out": np.broadcast_to(1.0, (2, 3))}, ValueError, "out must be writeable"),
    ],
)
@pytest.mark.host_only
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        ss.project_simplex(**{"x": np.ones((2, 3)), **arguments})


def test_l1inf_ball_needs_a_matrix():
    with pytest.raises(ValueError, match="x must be at least 2-D"):
        ss.project_l1inf_ball([1.0, 2.0])


@pytest.mark.parametrize(
    ("tree", "error", "message"),
    [
        ("ternary", ValueError, "must be 'binary'"),
        ([-1, 0], ValueError, "has 2 nodes, but x has 4"),
        ([-1, 0, 4, 9], ValueError, r"parents\[2\] is 4"),
        ([-2, 0, 0, 0], ValueError, r"parents\[0\] is -2"),
        ([-1, 2, 3, 2], ValueError, "node 2 is its own ancestor"),
        ([-1, 1, 0, 0], ValueError, "node 1 is its own ancestor"),
        ([[-1, 0, 0, 0]], ValueError, "1-D"),
        ([-1.0, 0.5, 0.0, 0.0], TypeError, "integers"),
    ],
)
def test_bad_trees_are_refused(tree, error, message):
    with pytest.raises(error, match=f"^tree .*{message}"):
        ss.project_max_heap(np.ones(4), tree)


def test_a_tree_keeps_its_own_parents_and_can_be_pickled():
    parents = np.array([2, 2, -1])
    tree = ss.Tree(parents)
    parents[:] = 99
    tree = pickle.loads(pickle.dumps(tree))
    assert repr(tree) == "Tree(nodes=3, roots=1)"
    assert not tree.parents.flags.writeable
    assert_array_equal(ss.project_max_heap([4, 1, 2], tree), [3, 1, 3])


@pytest.mark.host_only
def test_importing_compiles_nothing():
    script = (
        "from numba.core import event\n"
        "with event.install_recorder('numba:compile') as recorder:\n"
        "    import sparse_select.paper\n"
        "print(len(recorder.buffer))"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"0"
