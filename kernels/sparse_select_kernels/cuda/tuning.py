"""Launch shapes. The .cu files see these constants, and the CPU solver's, as "constants.cuh"."""

WARP = 32
BLOCK = 256
GRID_BLOCK = 512  # In kernels whose blocks wait for each other, one to a multiprocessor.
ROWS_BLOCK = 128  # Of `project_rows`, where a slice needs no more than a warp.
HELD_BYTES = 128  # What a thread keeps of a slice in its registers.

SMALL_BLOCK = 128
SMALL_ROW_TEAM = 16

PANEL = 256  # Targets that a screen takes at once.
PRODUCT_BLOCK = 128
PRODUCT_ROWS = 64  # Candidates that a warp multiplies at once.
PRODUCT_STEP = 32  # Coordinates that it loads at once.
DIFFERENCE_ROWS = 16
