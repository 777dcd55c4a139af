"""Running other methods on our problems and scoring them, for `compare` and the benchmarks."""
