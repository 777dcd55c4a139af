"""The pairs of points whose distance is below a limit.

A screen marks, in bit masks, every pair that may be. Those are then measured one by one in float64,
so a distance never depends on the screen or the threads.
"""
