"""Take turns between the proof and the local search, until no better subset exists."""

from collections.abc import Callable

from sparse_select_kernels.cpu.runtime.clock import until

from ..._relaxation.relaxation import Relaxation
from ..._relaxation.stopping import Stop
from .. import tuning
from ..incumbent import Incumbent
from .proof import Proof
from .reduction import EXACT_GAP, Reduction


def solve_root(best: Incumbent, relaxation: Relaxation, stop: Stop) -> None:
    """Solve the relaxation to the tolerance of a proof, unless that takes too long."""
    most = min(tuning.ROOT_ITERATIONS + 3 * best.counters.iterations, stop.max_iter)
    stop = stop.after_share(tuning.ROOT_TIME_SHARE)
    relaxation.run(
        stop._replace(tol=tuning.ROOT_ACCURACY * EXACT_GAP, max_iter=most), lambda: not best.gap
    )


def _short_proof(best: Incumbent, relaxation: Relaxation, stop: Stop, work: float) -> Proof | None:
    """A new proof, unless even a few of its nodes would take more than `work`."""
    reduction = Reduction(best)
    if tuning.WORK_PER_REDUCED_PAIR * reduction.likely_pairs > work or stop.is_late():
        return None
    return Proof(best, relaxation, reduction, stop)


def is_proven_quickly(best: Incumbent, relaxation: Relaxation, stop: Stop, work: float) -> bool:
    """Spend up to `work` on a proof. Its subsets go to `best`, but its bound does not."""
    proof = _short_proof(best, relaxation, stop, work)
    while proof and proof.work < work and not (proof.is_complete or stop.is_late()):
        proof.step()
    return bool(proof and proof.is_complete)


def solve_exactly(
    best: Incumbent,
    relaxation: Relaxation,
    stop: Stop,
    search: Callable[[float], None],
    work: float,
) -> bool:
    """Returns whether the proof is complete. `search(work)` looks for a better subset.

    The turns of both start from `work`, and double.
    """
    proof, first_work = None, tuning.FIRST_TURN * work
    with until(stop.deadline):
        proof = _short_proof(best, relaxation, stop, work)
        if proof:
            _take_turn(proof, best, stop, first_work)
        while not (proof and proof.is_complete) and not stop.limit_reached(best.counters):
            is_wide = best.gap > tuning.WIDE_GAP
            search(work * (tuning.WIDE_SEARCH_SHARE if is_wide else tuning.SEARCH_SHARE))
            reduction = Reduction(best)
            if not proof or (
                proof.work < 2 * first_work
                and reduction.rows.size < tuning.RESTART_SHARE * proof.reduction.rows.size
            ):
                proof = Proof(best, relaxation, reduction, stop)
            work *= 2
            _take_turn(proof, best, stop, proof.work + work)
    if proof:
        best.raise_bound(proof.bound)
    return bool(proof and proof.is_complete)


def _take_turn(proof: Proof, best: Incumbent, stop: Stop, until_work: float) -> None:
    while proof.work < until_work and not (proof.is_complete or stop.limit_reached(best.counters)):
        before = proof.iterations
        proof.step()
        best.counters.iterations += proof.iterations - before
        best.raise_bound(proof.bound)
