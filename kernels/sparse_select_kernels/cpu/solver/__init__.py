"""Kernels of the subset-selection solvers.

They work on excess costs, `weight_j * (cost_ij - offset_j)` with `offset_j` the cheapest way to
serve target j, so that neither a column's offset nor its weight reaches the iterations.
"""
