"""Kernels of the relaxation. docs/mathematics.md states the problem and defines the terms.

`constraint` has the operations on the feasible levels. `max_norm` and `two_norm` have what
depends on the norm that a row pays for, and `norms` picks between them.
"""
