"""The tuning constants of the relaxation. Work is in rough nanoseconds, never read from a clock."""

QUICK_PASS_WORK = 2e6  # With passes this quick, time is checked only between rounds.

# The greedy start.
GREEDY_SWEEPS = 3  # The most times that it reads a row.
GREEDY_WORK, GREEDY_BATCH_WORK = 2e9, 3e8

# The working set.
PAIRS_PER_COLUMN = 10.0  # Its usual size, unless the rows in use need more.
MOST_PAIRS = 200_000, 8_000_000  # The range of a limit,
MOST_PAIRS_PER_ENTRY = 0.0035  # beyond which the rows with the lowest levels leave too,
MASS_KEPT = 0.9  # as long as this share of the levels stays.
MOST_NEW_SHARE = 0.5  # Of that limit: the pairs that may enter in one round.
LEAST_NEW_ROWS = 8
GROWTH = 0.8  # New rows in a round, beyond `PAIRS_PER_COLUMN`, as a share of those in use.
ROW_MARGIN = 0.015  # Rows whose gain is within this share of the budget's price may enter.
MARGIN_PER_ROOT_GAP = 0.25
FREE_PAIRS_PER_WORK = 0.0025  # Pairs that cost little beside a pass enter whatever their margin.
TIGHT_PER_GAP = 0.1  # A row this close to earning the budget's price is holding prices down.
SURE_SHARE = 0.25  # Of the places for new rows: given to the top gains, not drawn at random.
SMALL_LEVEL = 0.03  # A row below it, and outside the margin, leaves.
CAP_MARGIN = 0.2  # A column's cap lies this share of its scale above its price.
LEAST_CAP_MARGIN = 0.08  # It narrows to this as the gap closes.
CAP_MARGIN_PER_ROOT_GAP = 1.0
LOOKAHEAD = 0.5  # Price scales above the prices: how far a source of points keeps its pairs.
CAP_GROWTH = 3.0
CAP_DECAY = 0.7
STALLED_ROUNDS = 8  # Without the gap halving in so many rounds, the set only grows.

# ADMM. A rho here is the factor by which a column's price scale is multiplied.
FIRST_RHO = 1.0
LEAST_NEW_RHO = 0.04
GREATEST_NEW_RHO = 5.0
LEAST_ITERATIONS = 30
FIRST_ROUND = 100  # The most iterations before the first look at the gap.
ROUND_SHARE = 0.15  # Of all iterations so far.
WORK_PER_PASS = 0.8  # ADMM's work in a round, divided by the work of pricing.
WORK_BETWEEN_INTERRUPTS = 5e7

# Certificates.
START_CAP_FACTOR = 1.3  # Over the prices of a warm start.
ASSIGN_EVERY = 3  # Rounds between upper bounds, unless one may close the gap.
SNAP = 1e-8  # Levels this close to 0 or 1 are rounded there.
NEARLY_WHOLE = 0.3  # If all are this close, the rounded subset is tried too.
BUDGET_ROUNDING = 1e-10
# A bound has about as much to gain as it has since this share of the iterations.
RECENT_SHARE = 0.6
YOUNG_ITERATIONS = 2000

# Covers. The covering problem starts from a sample of the columns, if each has many allowed rows.
FIRST_COVERED, MANY_ALLOWED_ROWS = 100, 40
WHOLE_COVER_GAP = 0.003  # For `select`, whose own search finds the cover.
COVERED_GROWTH = 4  # They grow by one in so many at a time.

# Capacities.
CAPACITY_SUPPORT_LEVEL = 1e-4  # Rows with lower levels stay out of the linear program,
SMALL_PROGRAM = 5000  # unless the working set has no more pairs than this.
MOST_BOUND_PAIRS, MOST_BOUND_PAIRS_PER_COLUMN, FEW_CAPPED = 1e6, 80, 0.005  # For `select`.
PROGRAM_GAP = 1e-3  # It is solved from this estimated gap on, each time the iterations double.

# The polish.
POLISH_BELOW_GAP = 0.001
ITERATIONS_BEFORE_POLISH = 60
STEPS_WORTH_WAITING = 8  # It starts once ADMM has had the work of so many Newton steps.
POLISH_FIRST_STAGE = 0.01  # By how much the gap falls before the whole matrix is priced again.
POLISH_NEXT_STAGE = 0.001
PROXIMAL_RADIUS = 0.02  # In price scales; it shrinks as the gap closes.
RADIUS_PER_ROOT_GAP = 0.4
RADIUS_GROWTH = 5.0
POLISH_GAP_RATIO = 3  # The whole problem's gap should stay within so many times the working set's.
POLISH_TOL_SHARE = 0.3
POLISH_MAX_STEPS = 100
POLISH_BYTES = 56 * 2**20, 2**30  # The range of its memory limit.
POLISH_BYTES_PER_ENTRY = 0.5

# From coarse to fine. A cluster is the targets of one open row.
LARGE_WIDTH = 20_000  # Problems with no more targets are solved as they are,
LARGE_WIDTH_FOR_LARGE_CLUSTERS, LARGE_CLUSTER = 8000, 500  # unless their clusters are larger.
ALL_TARGETS_SHARE = 0.6  # Merging or sampling to more than this share of the targets does not pay.
LEAST_TARGETS = 4000
ROWS_PER_MEAN, SAMPLE_PER_MEAN, MEANS_ROUNDS = 3, 30, 3
TARGETS_PER_CLUSTER, FIRST_ROWS_PER_CLUSTER, LEAST_FIRST_ROWS = 25, 16, 300  # For a first subset.
ROWS_PER_SMALL_CLUSTER = 6  # In many dimensions, where each row costs a pass over the targets.
LEAST_CLUSTER_SIZE = 200  # Smaller clusters leave the relaxation nothing to merge.
FIRST_CELLS_PER_CLUSTER, LEAST_CELLS, CELL_GROWTH = 30, 1500, 3
CELLS_TIMES_TOL, LEAST_CELL_GROWTH = 1.6, 1.5
LATER_CELL_GAP, LATER_CELL_GROWTH = 0.02, 2.0  # The growth once the gap is below this.
WHOLE_STAGE_GAP, WHOLE_STAGE_GAIN = 0.01, 3  # A round on all targets divides the gap by this.
FIRST_SPARE_ROWS, SPARE_ROW_GROWTH = 16, 4  # Rows priced exactly, beyond those in the bound.
CARRIED_LEVEL = 0.005  # Lower levels are not carried into the next stage.
NEAR_COPIES = 300  # Targets in a cluster.
ROWS_PER_CELL, ALL_ROWS_SHARE = 0.4, 0.5
MOST_CELLS_TO_SEARCH = 600  # For each cluster. Finer cells show a search nothing new.
ROW_SHARES, ROW_STAGE_TOLS = (0.02, 0.08), (0.02, 0.0)  # The stages in many dimensions.
SAMPLED_PER_CLUSTER, SAMPLED_SHARES = 40, (0.01, 0.06)  # Targets on which all rows are priced.
STAGE_TOL_SHARE = 0.5  # A stage is solved to this share of tol,
STAGE_TOL = 0.4  # or to this over its cells for each cluster.
LOWERING_CELLS = 8  # For each of a stage's.
LOWERING_ACCURACY = 0.25  # Also over the cells for each cluster.
MOST_LOWERED_SHARE = 0.2
ROWS_FOR_BUDGET_PRICE = 64
ROWS_FOR_GROUP_PRICES = 4  # For each cluster, as each group needs some.
GAP_DOUBT = 1.1  # How far off an estimate of the gap may be.
ROWS_PER_MEDOID, MEDOID_ROUNDS, FIRST_JUDGES = 8, 2, 48  # Under a metric that has no means.
