"""GPU benchmarks: `python -m benchmarks.gpu`. docs/gpu.md has the method and the figures."""
