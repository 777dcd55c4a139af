"""Compiled kernels behind sparse_select: arrays and scalars in and out, no checks."""
