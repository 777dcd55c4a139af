"""The limits and codes that Python, Numba and CUDA must agree on."""

TILE = 64  # Columns that one bit mask covers. Per-column arrays are padded to whole tiles.
LARGEST_VALUE = 1e100  # Products and squares of larger costs could overflow.
NEGLIGIBLE = 1e-12  # A share of a column's coverage that only rounding can have left.
PAIR_ASYMMETRY = 1e-5  # The most by which pair penalties may differ from their transposes,
PAIR_ROUNDING = 1e-13  # and the error of an objective with them. Both are relative.

# What a projection does with its threshold.
SIMPLEX, L1_BALL, CLIP = range(3)
CAP_SLACK = 1e-6  # Caps may sum to this share less than the radius, as rounded ones do.
LOWEST_HEIGHT = -1e307  # Under caps, lower finite entries tie, as a threshold must fit below them.
LARGE_EXCESS = 1e-12  # Of the radius: more than the rounding of an ordinary threshold leaves.
SEARCH_ROUNDING = 2e-15  # The share of the radius that a sum with caps or weights may miss it by.

# How a distance follows from the differences of coordinates.
EUCLIDEAN, SQUARED, HALF_SQUARED, MANHATTAN, ARC, ANGLE = range(6)
JACCARD, HAMMING = 6, 7  # From the Manhattan distance between vectors of 0 and 1.
EARTH_DIAMETER = 2 * 6371.0088  # Kilometres: twice the mean radius of the IUGG.
