"""The tuning constants of the compiled solver loops."""

# Restart once the residual has fallen to SUFFICIENT_DECAY of its value at the last restart, or to
# NECESSARY_DECAY and is rising, or the run is LONGEST_RUN_SHARE of all iterations so far.
SUFFICIENT_DECAY = 0.2
NECESSARY_DECAY = 0.6
LONGEST_RUN_SHARE = 0.3
SHORTEST_RUN = 8

# At a restart rho moves this share of the way, geometrically, to its estimate.
RHO_SMOOTHING = 0.5
MAX_RHO_CHANGE = 4.0
RHO_RANGE = 1e8

# The polish's Newton steps.
START_GAP = 10.0  # Times the proven gap: a start too near the boundary blocks the steps.
START_INSET = 0.07
CORRECTOR_TRUST = 3.0
SETBACK = 0.85  # A step that leaves more of the gap than this is one.
SETBACKS_BEFORE_DAMPING = 3
MOST_CENTRING = 0.1
LEAST_KEPT, MOST_KEPT = 0.005, 0.25  # The share of its value that a step leaves any variable.

# The greedy start.
SMALLEST_SAMPLE = 3
LARGEST_SAMPLE = 32
MISSES_TO_STOP = 6
START_PRICE_SHARE = 0.3
START_PRICE_LIMIT = 4.0
TIED_RATIO = 1e-6  # Costs this close, over the price, differ only by rounding.
LEAST_RATIO = 1e-3
MEDIAN_SAMPLE = 31
NEGLIGIBLE_PRICE = 1e-3  # Of a high price: below it lie zeros that have not quite arrived.
LEAST_PRICE_SCALE = 0.1  # Of the usual price.

# The driver of tiny problems.
SMALL_RHO = 3.0
SMALL_TWO_NORM_RHO = 1.2
SMALL_ROUND = 12
SMALL_SNAP = 0.5  # Over the iterations so far: levels this close to 0 or 1 are rounded.
ENUMERATED_ROWS = 12  # All subsets of so many rows are tried, or as many subsets of k rows.
HULL_STEPS, SMALL_VERTICES = 200, 40  # For pair penalties.

# A node of branch and bound. Its slack is the distance from its bound to the cutoff.
NODE_CAP_MARGIN, NODE_CAP_GROWTH = 0.25, 3.0  # A cap lies so many price scales above its price.
NODE_ROW_MARGIN = 0.05  # Of the slack: rows that would add less to the bound join the working set.
USED_LEVEL = 1e-3
BALL_SCALE_LIMIT = 100.0  # A ball's price moves by about the slack, up to so many usual scales.
NODE_CHECK, NODE_CHECK_GROWTH = 10, 8  # Iterations between bounds: 10 + all so far / 8.
NODE_ROUND, LEAST_NODE_ITERATIONS = 40, 20
NODE_ACCURACY = 0.5  # A node is split once its bound can gain only this share of the slack.
UNPRICED_LOSS = 0.2  # Of the slack: what rows outside the working set may take off the bound.
NODE_SETUP_STEPS = 6  # Making a working set takes about so many iterations' work.

# The search for a cover.
ROWS_TRIED_TO_COVER = 24

# Ruin and recreate, under capacities.
RUINED_ROWS, RUINED_COLUMNS = 3, 6.0  # Beside the nearest row; and about so many columns of each.
ROW_MOVE_CHANCE, FAR_MOVE_CHANCE = 0.4, 0.25
LONE_MOVE_CHANCE = 0.3  # Without a budget: that of only opening a row, and of only shutting one.
BY_DEMAND_CHANCE, BY_COST_CHANCE = 0.4, 0.3  # Of the orders in which columns are put back.
OVERLOAD_PRICE_STEP = 1.01  # After each trial.
DRAWS_FOR_A_VIOLATION = 20
MOST_SORTED = 100  # More columns are put back in the order in which they came.


def admm_step_work(pairs: int, rows: int, columns: int) -> float:
    """The work of one iteration, in rough nanoseconds of one CPU core."""
    return 2.0 * pairs + 20.0 * (rows + columns / 2)
