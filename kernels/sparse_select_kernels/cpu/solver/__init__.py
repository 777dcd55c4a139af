"""Kernels of the relaxation. docs/architecture.md states the problem and defines the terms.

`constraint` has all that depends on the budget. `max_norm` and `two_norm` have all that depends on
the norm that a row pays for, and `norms` picks between them while a kernel compiles.
"""
