"""The machinery behind the public solvers. `driver` holds the main loop."""
