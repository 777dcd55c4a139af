"""When ADMM restarts, and what that does to rho. A run is the iterations since the last restart."""

from ... import tuning
from ..runtime.jit import inlined

_RESTART_IS_DUE = -1.0  # In place of the last residual.


@inlined
def step_and_pull(run: float, last_residual: float) -> tuple[float, float]:
    """The step's length, and the share of the way back to the anchor.

    A run ends on a plain ADMM step, which damps the oscillation that reflections leave.
    """
    return (1.0, 0.0) if last_residual == _RESTART_IS_DUE else (2.0, 1 / (run + 1))


@inlined
def after_step(
    run: float, age: float, first_residual: float, last_residual: float, residual: float
) -> tuple[float, float, float]:
    """The run's length, which is 0 once it has ended, and its first and last residuals."""
    if last_residual == _RESTART_IS_DUE:
        return 0.0, first_residual, residual
    first_residual = residual if run == 1 else first_residual
    is_due = run >= tuning.SHORTEST_RUN and (
        residual <= tuning.SUFFICIENT_DECAY * first_residual
        or last_residual < residual <= tuning.NECESSARY_DECAY * first_residual
        or run >= tuning.LONGEST_RUN_SHARE * age
    )
    return run, first_residual, _RESTART_IS_DUE if is_due else residual


@inlined
def change_of_rho(primal_squares: float, dual_squares: float) -> float:
    """The factor that takes rho part of the way to dual over primal movement."""
    if not (primal_squares > 0 or dual_squares > 0):
        return 1.0
    change = (dual_squares / primal_squares) ** (0.5 * tuning.RHO_SMOOTHING)
    return min(max(change, 1 / tuning.MAX_RHO_CHANGE), tuning.MAX_RHO_CHANGE)
