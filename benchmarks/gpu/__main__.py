"""Check and time everything on one GPU, and print Markdown tables."""

import argparse
import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # JAX shares the GPU.

import cupy

from ..scoreboard import markdown
from . import apps, projections, solvers

PARTS = {
    "rows": projections.rows,
    "long": projections.long_slices,
    "heaps": projections.heaps,
    "dense": solvers.dense,
    "batches": solvers.batches,
    "points": solvers.points,
    "apps": apps.epgn_steps,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
chosen = parser.parse_args().parts
print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(), "with CuPy", cupy.__version__)
for part in chosen:
    print("", *markdown(list(PARTS[part]())), sep="\n", flush=True)
