"""The exceptions and warnings that callers can catch by name."""


class InfeasibleError(ValueError):
    """The problem is proven to have no feasible point."""


class LimitWarning(RuntimeWarning):
    """A solver stopped at `max_iter` or `time_limit`, or a proof ran out of memory."""
