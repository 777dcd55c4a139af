"""The tuning constants of batches."""

SMALL_ENTRIES = 4096
SMALL_ITERATIONS = 1000  # Beyond these, the main loop and its polish are quicker.
SMALL_PAIRS_AT_ONCE = 50_000  # For one thread, between looks at the clock.
PROBLEMS_PER_LAUNCH = 16_384
