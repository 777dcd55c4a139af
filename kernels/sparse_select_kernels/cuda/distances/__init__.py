"""The pairs of points whose distance is below a limit, as in `cpu.distances`.

A screen gives a matrix of 32-bit words, with a bit for each of its rows and columns.
"""
