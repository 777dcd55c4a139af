"""The solver's passes and iterations, as twins of those in `cpu.solver`."""
