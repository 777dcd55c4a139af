"""The tuning constants of the subset search. Work is in rough nanoseconds, never from a clock."""

SEARCH_TIME_SHARE = 0.2  # Of what a time limit leaves after the first subset.
FIRST_SUBSET_TIME_SHARE, STAGE_SEARCH_TIME_SHARE = 0.7, 0.6  # The rest is to label the targets.
CLOSABLE_SHARE = 0.7  # The bound is raised past `tol` if so much of it may prove the subset.
FINEST_TOL_SHARE = 0.1
NEAR_COPY_TOL_FACTOR, NEAR_COPY_TOL = 3, 0.003  # How much looser a gap is accepted, and up to what.

# The restricted instance.
ROWS_PER_EXEMPLAR = 6
LEAST_ROWS = 240
SURE_SHARE = 0.6  # Of the places that the relaxation's own rows leave: by gain, not at random.
USED_LEVEL = 0.01
MOST_PAIRS_PER_COLUMN, MOST_PAIRS = 60, 2_000_000  # The larger of the two holds.
FIRST_EXTRA_COVERAGE = 2  # A column's first cap is the cost of so many more units.
ROWS_PER_LEAVER = 3  # How many rows a scan brings in for each exemplar that they would replace.
SCANS = 3  # In a row, while they find better swaps.

# The search's work in all: that of so many passes over the costs, within these limits.
PASSES_OF_WORK = 50
LEAST_WORK = 1.2e8
WORK_PER_COLUMN = 2e4, 6e4
MOST_GRANTED_WORK = 2e9  # The most that `WORK_PER_COLUMN[0] * columns` may be.
# Ties make plateaus, which take long walks to cross. So a subset that is not yet within `tol` may
# have this much for each neutral move.
WORK_PER_TIE = 1.1e7
MOST_EXTRA_WORK = 2e9
SCAN_WORK_SHARE = 0.15
WORK_PER_GATHERED_PAIR, WORK_PER_OPENED_COLUMN = 20.0, 40.0
WORK_PER_PAIR, WORK_PER_ROW, WORK_PER_READ = 2.5, 80.0, 1.0
WORK_BETWEEN_INTERRUPTS = 5e7

# Annealing. A generation has three chains from random roundings, and one from the best subset.
# Two short ones follow, which try only the rows which chains or the relaxation have disagreed on.
HEATS = 0.6, 1.0, 1.7  # Their temperatures, over that of the last generation's best.
OWN_HEAT = 0.8
CONTESTED_LENGTH = 0.25
FIRST_HEAT = 0.4  # The first is the n-th smallest rise in cost, with n this share of the subset,
LEAST_EXEMPLARS = 16  # or of so many rows if that is more.
COOLING, CONTESTED_COOLING = 2.3, 8.0  # From a chain's first temperature to its last.
FIRST_SWEEPS, FIRST_WORK_SHARE = 7, 0.015  # Whichever is less.
GROWTH, LEAST_GROWTH = 2.5, 0.6  # Of a chain's length, from one generation to the next.
BIASES = 1, 2, 6, 6  # How many times more often the four try a row that the relaxation uses.
ENOUGH_HITS = 6  # Stop once so many chains have found the best subset on their own.
PATIENCE, PATIENCE_WITHIN_TOL = 5, 4  # Generations without progress,
PROGRESS = 0.02  # which is a gain of this share of the distance to the bound.

# A first subset of many points. A cluster is the targets of one chosen row.
LEAST_WIDTH_UNPROVEN = 8000  # With no proof, it pays from so many targets on.
UNPROVEN_TOL = 0.02  # With fewer, or with a matrix, the relaxation to this gap guides the search.
SWEEPS_PER_TARGET, FIRST_SUBSET_SWEEPS = 0.3, (30, 150)  # Per target of a cluster; and the range.
SIZE_TO_REFINE = 300  # Larger clusters get one more stage.
FINE_TARGETS_PER_CLUSTER, LEAST_FINE_TARGETS = 100, 24_000
STAGE_WORK_PER_TARGET, MOST_STAGE_WORK = 1500, 1e10  # Of the whole problem.
STAGE_SEARCH_TOL_SHARE = 0.4
CENTRING_CELLS, CENTRING_SAMPLE, LEAST_CENTRING_TARGETS = 400, 150, 20_000
CENTRING_ROUNDS, MEDIAN_STEPS = 3, 3
CENTRAL_ROWS = 6
MOST_GROUPS_NEAR = 40  # With quotas, up to so many times as many rows are looked at.

# The search for subsets that serve every target.
COVERING_GAP = 0.01  # It needs such a gap,
LEAST_HARD_SHARE = 0.05  # and so many columns that are hard to serve.
CAP_RISE = 0.03  # Of what one row's columns pay.
COVER_WORK_SHARE = 0.6  # Of the search's usual work.
COVER_WALK_SHARE, LEAST_COVER_WALK = 0.15, 3e6  # A walk takes this share of what is left, and more.
COVER_WORK_PER_PAIR, MOST_FIRST_COVER_WORK = 5e3, 5e8  # For a first cover by swaps,
COVER_PROOF_ITERATIONS = 1500  # by the relaxation,
MOST_COVER_PAIRS, COVER_NODES = 500_000, 200  # and by HiGHS.

# Branch and bound in a default `select`, where it may spare the annealing.
QUICK_PROOF_SHARE, QUICK_PROOF_GAP = 0.15, 0.02  # Of the search's usual work; and the widest gap.
WORK_PER_REDUCED_PAIR = 500.0  # What a short proof takes.

# The turns of an exact `select`.
ROOT_ITERATIONS, ROOT_TIME_SHARE = 1500, 0.5  # Limits on the relaxation's last digits,
ROOT_ACCURACY = 0.1  # which go to this share of the proof's tolerance.
SEARCH_SHARE = 0.1  # The local search's work over the proof's,
WIDE_SEARCH_SHARE, WIDE_GAP = 0.5, 0.05  # and the same while the gap is wide.
FIRST_TURN = 3.0  # The proof's, over the search's usual work.
RESTART_SHARE = 0.8  # A young proof starts again if a better subset leaves only this share of rows.
UNDERSTATED = 0.02  # Of the tolerance: an instance that is further off gets higher caps.

# A tree.
ROOT_RHO, NODE_RHOS = 0.5, (0.05, 5.0)  # A node starts from its parent's, within this range.
NODE_ITERATIONS = 800  # After so many, a node is split in any case.
MOST_NODE_WORK = 1e8  # A node that needs more waits again, so that Ctrl-C is heard.
NODES_AT_ONCE = 8
WORK_PER_NODE, THREADED_NODE_WORK = 1e5, 2e5
FIRST_TRIALS, TRIAL_EVERY = 6, 256  # The nodes at which both kinds of split are tried,
TRIAL_ITERATIONS = 20  # and for how long.
LEAST_TRIAL_GAIN = 0.01  # Of the slack.
TREE_BYTES = 2**28

# Regions.
NODES_BEFORE_REGIONS, LEAST_SIZE_FOR_REGIONS = 12, 20
LARGEST_REGION_SHARE = 0.9  # Of the undecided rows.
REGION_WORK_RATIO = 10.0  # Their work over the one tree's,
SHARING_WORK_RATIO = 2.0  # and the same if they share a budget.
REGION_WORK = 5e7  # Of a region in one step.
RIPE_NODES = 20  # After so many, a region's best subset is checked against its borders.
MOST_PRICES = 12
WORK_PER_REGION, WORK_PER_CHECKED_PAIR, WORK_PER_RESOLVED_PAIR = 2e4, 5.0, 300.0

# Capacities.
CAPACITY_BOUND_TOL, CAPACITY_BOUND_TIME_SHARE = 1e-3, 0.5  # A lower `tol` does not go to the bound.
CAPACITY_TOL_SHARE = 0.1  # The search ends once the gap is this share of `tol`.
CAPACITY_EXTRA_COVERAGE = 6.0, 24.0, 1e6  # The later ones only while nothing is feasible.
CAP_OVER_PRICE = 1.3
CAPACITY_STEP_FACTOR = 3.0  # The work of an ADMM iteration, over that of one without capacities.
LARGE_CLUSTER = 40
MOST_FALLBACK_PAIRS, FALLBACK_NODES = 20_000, 2000  # For HiGHS, where the search finds nothing.

# A dive. A row's key is its level times a random factor.
DIVE_ITERATIONS, DIVE_RHO, DIVE_NOISE = 30, 0.5, 0.5
MOST_DIVE_PAIRS = 100_000  # A larger working set gives a dive only the rows in use.
DIVE_WHOLE = 0.03  # Levels this close to 0 or 1 are decided.
DIVE_KEY_SHARE = 0.5  # Of the highest key: rows with lower ones wait.
DIVE_OPEN_LEVEL = 0.4  # Without a budget, a row with a lower key is shut.
DIVE_CAP_MARGIN, DIVE_SLACK_FACTOR = 0.3, 3.0  # In price scales; and a slack's cost over the cap.

# Transportation problems.
LEAST_DOUBTFUL_PAIRS, DOUBTFUL_PAIRS_PER_ROW, DOUBT_GROWTH = 300, 10, 1.4
WORK_PER_PROGRAM, WORK_PER_DOUBTFUL_PAIR, WORK_PER_TRANSPORT_PAIR = 1e6, 5e3, 40.0
WORK_PER_RECENTRED_PAIR = 15.0
TRANSPORT_WORK_PER_COLUMN, TRANSPORT_WORK = 1e6, (1e8, 2e9)  # The search's; and its range.
IDLE_DIVES, IDLE_DIVES_WITHIN_TOL = 25, 4  # It ends after so many in a row without a gain.
LEAST_LLOYD_GAIN = 1e-5  # Of the cost.
ROUNDING_STEPS, FIXED_DEMAND_SHARE = 12, 0.3  # A step fixes split columns near the largest demand.
REPAIR_WORK, REPAIR_HEAT = 1e8, 1e-3

# Merged targets.
MERGING_GAP, MERGED_PER_CLUSTER, MERGED_STARTS = 0.006, 16, 3
MERGED_SPARE = 0.3  # Of a piece's demand: extra capacity, as pieces pack worse than targets.
MERGED_LEVEL, ROWS_AROUND = 0.1, 12  # Rows that join the merged problem; and the one after it.

# Ruin and recreate. A heat is a temperature over the mean price.
REBUILD_HEAT, REBUILD_COOLING = 0.4, 10.0
FIRST_TRIALS_PER_COLUMN, REBUILD_GROWTH, ENOUGH_REBUILD_HITS = 20, 1.4, 4
REBUILD_WORK, MOST_REBUILD_WORK = 5e5, 2e10  # The first is multiplied by columns ** 1.5.
WORK_PER_TRIAL, TRIAL_WORK_PER_PAIR = 2000.0, 30.0  # The second for each of a column's pairs.

# A path over k.
NEAR_GROWTH = 1.4  # Up to this factor in k, prices are carried on,
PRICE_FALL = 0.6  # and fall by this power of it.
PATH_TOL = 0.03  # The gap to which each relaxation is solved.
PATH_WORK_SHARE = 0.05  # Of the search's usual work.
SHARING_STEPS = 5  # How far along the path a k looks for better prices.
PATH_LEVEL = 0.02  # Lower levels are not carried on.
