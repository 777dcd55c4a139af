"""GPU benchmarks: `python -m benchmarks.gpu`. docs/benchmarks/gpu.md has the figures."""
