"""Send the NumPy arrays of a test to the GPU, so that one test checks both back ends."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

import sparse_select as ss
from sparse_select._api import arguments, projections
from sparse_select._common.checks import real_array
from sparse_select._costs.dense import DenseCosts
from sparse_select._projections import arrays


def has_gpu():
    try:
        import cupy
    except ImportError:
        return False
    return cupy.cuda.is_available()


needs_gpu = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")


def _through_the_gpu(project, place):
    """`place` is that of `x` among the arguments, and `out` comes last."""
    import cupy

    def projected(*arguments):
        *arguments, out = arguments
        x = arguments[place]
        arguments[place] = cupy.asarray(np.array(real_array(x, "x")))
        target = arguments[place] if out is x else None if out is None else cupy.asarray(out.copy())
        result = project(*arguments, target).get()
        if out is None:
            return result
        out[...] = result
        return out

    return projected


@contextmanager
def on_the_gpu():
    import cupy

    back_end_of, checked_costs = projections._back_end, arguments.checked_costs
    through_the_gpu = SimpleNamespace(
        by_threshold=_through_the_gpu(arrays.by_threshold, 1),
        with_terms=_through_the_gpu(arrays.with_terms, 1),
        onto_l1inf_ball=_through_the_gpu(arrays.onto_l1inf_ball, 0),
        onto_max_heap=_through_the_gpu(arrays.onto_max_heap, 0),
    )

    def uploaded(costs):
        costs = checked_costs(costs)
        if isinstance(costs, ss.Points):
            targets = None if costs.targets is costs.candidates else cupy.asarray(costs.targets)
            return ss.Points(cupy.asarray(costs.candidates), targets, costs.metric)
        return checked_costs(cupy.asarray(costs.values)) if type(costs) is DenseCosts else costs

    def back_end(x):
        return back_end_of(x) if hasattr(x, "requires_grad") else through_the_gpu

    # This stream does not wait for the default one, so a launch on the wrong stream would race.
    with pytest.MonkeyPatch.context() as patch, cupy.cuda.Stream(non_blocking=True):
        patch.setattr(projections, "_back_end", back_end)
        patch.setattr(arguments, "checked_costs", uploaded)
        yield
