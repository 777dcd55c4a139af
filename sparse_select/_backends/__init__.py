"""What a CPU or a GPU does for the solvers. `base` has the interface."""
