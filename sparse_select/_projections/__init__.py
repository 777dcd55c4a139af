"""The projections on NumPy, CuPy and torch: an array is a batch of slices."""
