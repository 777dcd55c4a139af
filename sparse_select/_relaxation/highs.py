"""Linear and mixed-integer programs in HiGHS, which hear Ctrl-C and deadlines."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import is_past, uninterrupted
from sparse_select_kernels.cpu.runtime.interrupts import deliver_interrupts
from sparse_select_kernels.records import Array

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_QUICK_ENTRIES = 20_000  # A smaller linear program ends too soon to need interrupting.
_OPTIONS = {
    "output_flag": False,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-9,
    "mip_feasibility_tolerance": 1e-9,
    "mip_rel_gap": 5e-10,
    "mip_abs_gap": 0.0,
}


class Program(NamedTuple):
    """Minimise `costs . x` with `low <= matrix x <= high` and `least <= x <= most`."""

    costs: Array
    matrix: "csc_array"
    low: Array
    high: Array
    least: Array
    most: Array
    whole: int = 0  # So many of the first variables are whole numbers.


class Answer(NamedTuple):
    values: Array | None  # None if no feasible point was found.
    duals: Array
    bound: float  # Of a mixed-integer program; +inf if it is infeasible.
    is_final: bool  # Whether it is proven optimal, or infeasible.


def solve_program(
    program: Program, deadline: float = math.inf, start: Array | None = None, **options: Any
) -> Answer:
    import highspy

    solver, matrix, errors = highspy.Highs(), program.matrix, list[BaseException]()
    for name, value in (_OPTIONS | options).items():
        solver.setOptionValue(name, value)
    solver.passModel(
        *matrix.shape[::-1], matrix.nnz, int(highspy.MatrixFormat.kColwise),
        int(highspy.ObjSense.kMinimize), 0.0, program.costs, program.least, program.most,
        program.low, program.high, matrix.indptr, matrix.indices, matrix.data,
        (np.arange(program.costs.size) < program.whole).astype(np.int32),
    )  # fmt: skip
    if start is not None:
        solver.setSolution(start.size, np.arange(start.size, dtype=np.int32), start)

    def check(event: Any) -> None:
        try:
            with uninterrupted():
                deliver_interrupts()
        except BaseException as error:  # It must not pass through HiGHS.
            errors.append(error)
        is_late = (program.whole > 0 or deadline < math.inf) and is_past(deadline)
        event.interrupt(bool(errors) or is_late)

    if program.whole or matrix.nnz > _QUICK_ENTRIES:
        (solver.cbMipInterrupt if program.whole else solver.cbSimplexInterrupt).subscribe(check)
    solver.run()
    if errors:
        raise errors[0]
    status = solver.getModelStatus()
    solution = solver.getSolution()
    kinds = highspy.HighsModelStatus
    info = solver.getInfo()
    is_feasible = info.primal_solution_status == highspy.kSolutionStatusFeasible
    return Answer(
        values=np.array(solution.col_value) if is_feasible or status == kinds.kOptimal else None,
        duals=np.array(solution.row_dual),
        bound=math.inf if status == kinds.kInfeasible else info.mip_dual_bound,
        is_final=status in (kinds.kOptimal, kinds.kInfeasible),
    )
