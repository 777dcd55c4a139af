"""CuPy arrays and CUDA tensors as arguments: layouts, streams, memory and the command line."""

import json
from functools import partial

import numpy as np
import pytest
import torch
from back_ends import needs_gpu
from numpy.testing import assert_allclose, assert_array_equal

import sparse_select as ss

cupy = pytest.importorskip("cupy")
pytestmark = needs_gpu
X = np.random.default_rng(0).integers(-3, 4, (3, 4, 8)).astype(float)
COSTS = np.random.default_rng(0).random((40, 50))
PROJECTIONS = [
    ss.project_simplex,
    ss.project_l1_ball,
    partial(ss.prox_linf, step=1.0),
    ss.project_l1inf_ball,
    ss.project_max_heap,
]
projections = pytest.mark.parametrize("project", PROJECTIONS)
LAYOUTS = {
    "integers": lambda x: x.astype(np.int8),
    "half": lambda x: x.astype(np.float16),
    "reversed": lambda x: x[::-1].copy()[::-1],
    "fortran": lambda x: x.T.copy().T,
    "unaligned": lambda x: cupy.concatenate([cupy.zeros(1), x.ravel()])[1:].reshape(x.shape),
}


@projections
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_a_cupy_array_and_can_be_written_in_place(project, layout):
    x = LAYOUTS[layout](cupy.asarray(X))
    expected = project(x.get())
    close = {"atol": 8 * np.finfo(expected.dtype).eps, "strict": True}
    assert_allclose(project(x).get(), expected, **close)
    assert_array_equal(x.get(), X)
    if layout != "integers":
        assert project(x, out=x) is x
        assert_allclose(x.get(), expected, **close)


@projections
def test_out_may_overlap_the_input(project):
    memory = cupy.asarray(np.append(X, [0, 0]))
    result = project(memory[:-2].reshape(X.shape), out=memory[2:].reshape(X.shape))
    assert_allclose(result.get(), project(X), atol=1e-15)


def test_arguments_may_be_on_either_side():
    radii, weights = np.arange(12.0).reshape(3, 4), np.arange(50.0)
    for x, radius in (cupy.asarray(X), cupy.asarray(radii)), (cupy.asarray(X), radii):
        assert_allclose(
            ss.project_simplex(x, radius).get(), ss.project_simplex(X, radii), atol=1e-14
        )
    expected = ss.select(COSTS, 4, weights=weights, include=[7]).indices
    for costs in COSTS, cupy.asarray(COSTS):
        options = {"weights": cupy.asarray(weights), "include": cupy.asarray([7])}
        assert_array_equal(ss.select(costs, 4, **options).indices, expected)


def test_bad_arguments_are_named():
    x, spoiled = cupy.asarray(X), cupy.asarray(np.where(np.arange(50) == 9, np.nan, COSTS))
    with pytest.raises(ValueError, match=r"radius\[0, 0\] is -1"):
        ss.project_simplex(x, cupy.asarray(-np.ones((3, 4))))
    with pytest.raises(TypeError, match="out must be a CuPy array"):
        ss.project_simplex(x, out=X.copy())
    with pytest.raises(TypeError, match="real numbers"):
        ss.project_simplex(x.astype(complex))
    with pytest.raises(ValueError, match=r"points\[0, 9\] is nan"):
        ss.Points(spoiled)
    with pytest.raises(ValueError, match="both be on the GPU"):
        ss.Points(COSTS, cupy.asarray(COSTS))


def test_the_command_line_takes_a_device(run):
    np.save("costs.npy", COSTS)
    for line, field in ("select -k 4 --points", "cost"), ("solve --budget 4 --costs", "objective"):
        cpu, gpu = (run(f"{line} costs.npy --json --device {name}") for name in ("cpu", "cuda"))
        assert json.loads(gpu[1])[field] == pytest.approx(json.loads(cpu[1])[field], rel=1e-3)
    assert run("solve --budget 4 --costs costs.npy --device cuda:99")[0] == 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs torch with CUDA")
class TestTensors:
    @projections
    @pytest.mark.parametrize("shape", [(40, 300), (2, 50_000)])
    def test_a_call_joins_its_stream_and_the_host_does_not_wait(self, project, shape):
        values = torch.randn(shape, generator=torch.Generator().manual_seed(0)).cuda()
        with torch.cuda.stream(stream := torch.cuda.Stream()):
            for cycles in 0, 0, 2 * 10**9:  # The first rounds compile and allocate.
                x = torch.zeros_like(values)
                torch.cuda.synchronize()
                torch.cuda._sleep(cycles)
                z = project(x.add_(values).requires_grad_())
                z.backward(values)
            assert not stream.query()
            torch.testing.assert_close(z.cpu(), project(values.cpu()))

    def test_solvers_use_torchs_stream_and_memory(self):
        costs, pool = torch.tensor(COSTS).cuda(), cupy.get_default_memory_pool()
        pool.free_all_blocks()
        before = pool.total_bytes()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(10**8)
            late = (costs + 0).requires_grad_()
            found = [ss.select(late, 4), ss.select(ss.Points(late), 4)]
            batch = ss.solve_budget(torch.stack([late, late]).bfloat16(), 4)
        assert pool.total_bytes() <= before
        for selection, given in zip(found, [COSTS, ss.Points(COSTS)], strict=True):
            assert selection.cost == pytest.approx(ss.select(given, 4).cost)
        assert batch[1].objective == pytest.approx(ss.solve_budget(COSTS, 4).objective, rel=0.01)
