"""The projections beside their peers and a copy, in nanoseconds an element."""

import itertools
from functools import lru_cache, partial

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

import sparse_select as ss

from .projection_peers import (
    by_condat,
    by_pyproximal,
    by_sort,
    capped_by_sort,
    l1inf_by_sort,
    sorted_threshold,
    weighted_by_sort,
)

OURS = {"simplex": ss.project_simplex, "l1_ball": ss.project_l1_ball, "prox_linf": ss.prox_linf}
SHAPES = [
    (100_000, 16),
    (10_000, 256),
    (1000, 4096),
    (1, 10**6),
    (1, 10**7),
    (70_001, 23),
    (3001, 777),
]
LARGEST_DIFFERENCE = 0.01  # Peers that sum in float32 drift this far.
DTYPES, DENSITIES = ["float64", "float32"], ["sparse", "dense"]


@lru_cache(maxsize=1)
def inputs(shape, dtype, density):
    """Several, used in turn, so that the branch predictor cannot learn one."""
    rng = np.random.default_rng(2027)
    draw = rng.standard_normal if density == "sparse" else rng.random
    return [draw(shape, dtype) for _ in range(3)], 1.0 if density == "sparse" else shape[-1] / 8


@pytest.fixture
def enter(race):
    def enter(table, case, method, project, arrays, expected=None, calls=1):
        """`project(x, out)`; its result must be near `expected(x)`."""
        turns, out = itertools.cycle(arrays), np.zeros_like(arrays[0])

        def run():
            for _ in range(calls):
                project(next(turns), out)

        def check(_):
            result = np.asarray(project(arrays[0], out))
            assert not expected or np.abs(result - expected(arrays[0])).max() < LARGEST_DIFFERENCE

        race(table, case, method, run, check, rounds=5, nanoseconds_per=calls * out.size)

    return enter


def label(*parts):
    return ", ".join(" x ".join(map(str, p)) if isinstance(p, tuple) else str(p) for p in parts)


def method_for(name, method):
    if method == "fastprox":
        fastprox = pytest.importorskip("fastprox")
        return partial(getattr(fastprox, OURS[name].__name__), threads=1)
    if method == "POT":
        return lambda x, radius, out: pytest.importorskip("ot").utils.proj_simplex(x.T, radius).T
    if method == "entmax":
        torch, sparsemax = torch_and_sparsemax()
        return lambda x, radius, out: sparsemax(torch.from_numpy(x) / radius) * radius
    return {
        "sparse-select": OURS[name],
        "Condat": partial(by_condat, name),
        "sort": partial(by_sort, name),
        "(copy)": lambda x, _, out: np.copyto(out, x),
    }[method]


def torch_and_sparsemax():
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    return torch, pytest.importorskip("entmax").sparsemax


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *itertools.product(OURS, ["sparse-select", "Condat", "fastprox", "sort", "(copy)"]),
        *itertools.product(["simplex"], ["POT", "entmax"]),
    ],
)
@pytest.mark.parametrize("density", DENSITIES)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_thresholds(enter, shape, dtype, density, name, method):
    arrays, radius = inputs(shape, dtype, density)
    if method in ("POT", "entmax") and shape != (10_000, 256):
        pytest.skip("far behind the others, so timed on one shape")
    project = method_for(name, method)
    expected = None if method in ("sparse-select", "(copy)") else lambda x: OURS[name](x, radius)
    enter(
        name,
        label(shape, dtype, density),
        method,
        lambda x, out: project(x, radius, out=out),
        arrays,
        expected,
    )


@pytest.mark.parametrize("method", ["sparse-select", "sort", "pyproximal"])
@pytest.mark.parametrize("name", ["capped simplex", "weighted l1 ball"])
@pytest.mark.parametrize("density", DENSITIES)
@pytest.mark.parametrize("shape", [(3000, 16), (1000, 256), (300, 4096), (1, 10**6)])
def test_caps_and_weights(enter, shape, density, name, method):
    arrays, radius = inputs(shape, "float64", density)
    upper, weights = 0.3, np.random.default_rng(1).uniform(0.5, 1.5, shape[1])
    methods = {
        "sparse-select": lambda x: ss.project_simplex(x, radius, upper=upper),
        "sort": lambda x: capped_by_sort(x, radius, upper),
        "pyproximal": lambda x: by_pyproximal(x, radius, np.ones(shape[1]), upper),
    }
    if name == "weighted l1 ball":
        methods = {
            "sparse-select": lambda x: ss.project_l1_ball(x, radius, weights=weights),
            "sort": lambda x: weighted_by_sort(x, radius, weights),
            "pyproximal": lambda x: np.sign(x) * by_pyproximal(np.abs(x), radius, weights, np.inf),
        }
    if method == "pyproximal":
        pytest.importorskip(method)
    case, ours = label(name, shape, density), methods["sparse-select"]
    enter("caps and weights", case, method, lambda x, _: methods[method](x), arrays, ours)


@pytest.mark.parametrize("axis", [-1, 0])
@pytest.mark.parametrize("density", DENSITIES)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape[0] > 1])
def test_axes(enter, shape, dtype, density, axis):
    arrays, radius = inputs(shape, dtype, density)
    arrays = [x.T.copy() for x in arrays] if axis == 0 else arrays
    project = partial(ss.project_simplex, radius=radius, axis=axis)
    enter(
        "axes",
        label(shape, dtype, density),
        f"axis {axis}",
        lambda x, out: project(x, out=out),
        arrays,
    )


@pytest.mark.parametrize("method", ["sparse-select", "sort and Newton"])
@pytest.mark.parametrize("share", [0.01, 0.5])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(1000, 1000), (10_000, 250), (100, 30_001)])
def test_l1inf(enter, shape, dtype, share, method):
    arrays = inputs(shape, dtype, "sparse")[0]
    radius = share * float(np.abs(arrays[0]).max(axis=1).sum())
    ours = partial(ss.project_l1inf_ball, radius=radius)
    entry = "l1,inf ball", label(shape, dtype, f"{share:.0%}"), method
    if method == "sparse-select":
        enter(*entry, lambda x, out: ours(x, out=out), arrays)
    else:
        enter(*entry, lambda x, out: l1inf_by_sort(x, radius, out), arrays, ours)


@pytest.mark.parametrize("method", ["copy", "sparse-select"])
@pytest.mark.parametrize("tree", ["binary", "star"])
@pytest.mark.parametrize("shape", [(1, 10**6), (1000, 1023)])
def test_heaps(enter, shape, tree, method):
    def project(x, out):
        return np.copyto(out, x) if method == "copy" else ss.project_max_heap(x, tree, out=out)

    enter("max-heap", label(shape, tree), method, project, inputs(shape, "float64", "sparse")[0])


@pytest.mark.parametrize("method", ["sparse-select", "SciPy"])
@pytest.mark.parametrize("length", [10**4, 10**6])
def test_chains(enter, length, method):
    def project(x, out):
        if method == "SciPy":
            return np.maximum(isotonic_regression(x, increasing=False).x, 0, out=out)
        return ss.project_max_heap(x, "chain", out=out)

    enter("chain", str(length), method, project, inputs((length,), "float64", "sparse")[0])


@pytest.mark.parametrize("length", [10**4, 10**5, 10**6])
def test_caterpillars(enter, length):
    """A rising spine that inherits every leg: quadratic for a list of children."""
    half, rng = length // 2, np.random.default_rng(0)
    tree = ss.Tree(np.r_[np.arange(half) - 1, np.arange(half)])
    arrays = [np.r_[np.linspace(1, 2, half), rng.uniform(0, 3, half)] for _ in range(3)]
    enter(
        "adversarial tree",
        "caterpillar",
        str(length),
        lambda x, out: ss.project_max_heap(x, tree, out=out),
        arrays,
    )


@pytest.mark.parametrize("pattern", ["uniform", "equal", "sorted", "geometric"])
@pytest.mark.parametrize("radius", [1.0, 1e4])
def test_patterns(enter, radius, pattern):
    x = np.random.default_rng(0).random(10**6)
    x = {"equal": 0 * x + 0.3, "sorted": np.sort(x), "geometric": 0.9999 ** np.arange(x.size)}.get(
        pattern, x
    )
    enter(
        "patterns",
        f"radius {radius:g}",
        pattern,
        lambda x, out: ss.project_simplex(x, radius, out=out),
        [x],
    )


@pytest.mark.parametrize("method", ["sparse-select", "sort"])
def test_small_call(enter, method):
    def project(x, _):
        return (
            np.maximum(x - sorted_threshold(x, 1.0), 0)
            if method == "sort"
            else ss.project_simplex(x)
        )

    arrays = list(np.random.default_rng(0).normal(size=(1000, 100)))
    enter("small call", "100 values", method, project, arrays, calls=1000)


@pytest.mark.parametrize("method", ["sparse-select", "entmax"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_torch(enter, dtype, method):
    arrays = inputs((10_000, 256), dtype, "sparse")[0]
    torch, sparsemax = torch_and_sparsemax()
    project = sparsemax if method == "entmax" else ss.project_simplex
    upstream = torch.tensor(arrays[1])

    def forward_and_backward(x, _):
        tensor = torch.from_numpy(x).requires_grad_()
        return torch.autograd.grad(project(tensor), tensor, upstream)[0]

    enter("forward and backward", label((10_000, 256), dtype), method, forward_and_backward, arrays)


@pytest.mark.parametrize("threads", [2, 1])
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        *(("simplex", shape) for shape in [(100_000, 16), (10_000, 256), (1, 2 * 10**6)]),
        ("l1inf_ball", (1000, 2000)),
    ],
)
def test_two_threads(enter, name, shape, threads):
    arrays, radius = inputs(shape, "float32", "dense")
    ss.set_num_threads(threads)
    project = partial(getattr(ss, f"project_{name}"), radius=radius)
    enter(
        "projection threads",
        label(name, shape),
        f"threads: {threads}",
        lambda x, out: project(x, out=out),
        arrays,
    )
