"""The relaxation's optimal value as a differentiable function of torch tensors."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparse_select_kernels.records import Array

from .._batches.compiled import dense_shares
from .._batches.results import from_main_loop
from .._common.extras import import_extra
from .arguments import Batch, each
from .calls import deadline_after, refuse_unknown, solver_call, warn_if_stopped
from .model_checks import NO_BUDGET
from .relaxations import solutions_of
from .signatures import BudgetKeywords
from .solvers import DEFAULT_TOL

if TYPE_CHECKING:
    from torch import Tensor

_DOUBLE_TOL = 1e-8
_LEAST_UNMET = 1e-9  # Less is rounding, which a huge outlier cost would magnify.


def relaxed_cost(
    costs: "Tensor",
    budget: float | each | None = None,
    *,
    penalty: Any = None,
    weights: Any = None,
    outlier_cost: Any = None,
    **keywords: Any,
) -> "Tensor":
    """The optimal value of the relaxation, as a tensor that a network can be trained through.

    The gradient in `costs` is the weighted assignment, and that in `penalty` is the levels. Where
    several solutions are optimal, it is that of one of them. Second derivatives are not given.

    Args:
        costs: A floating-point tensor of candidates x targets, or a 3-D batch of them.
        budget: How many rows may be open. Give this, or `penalty`, or both.
        penalty: What a row pays when fully open: a scalar, or one value for each row.
        weights: One non-negative weight for each target.
        outlier_cost: What a target pays for going unserved: a scalar, or one for each target.
            This and the two before may be tensors, and get gradients. In a batch, a 2-D tensor has
            a line for each problem.
        **keywords: Those of `solve_budget` or, without a budget, of `solve_penalized`. `tol` is
            1e-8 by default for float64, and 1e-4 for other types.

    Returns:
        A scalar, or one value for each problem, with the type and the device of `costs`.

    Example:
        >>> import torch, sparse_select as ss
        >>> costs = torch.tensor([[0.0, 1, 4], [1, 0, 1], [4, 1, 0]], requires_grad=True)
        >>> ss.relaxed_cost(costs, budget=1).backward()
        >>> costs.grad.sum(dim=1)
        tensor([0., 3., 0.])
    """
    torch = import_extra("torch", "torch")
    if not (isinstance(costs, torch.Tensor) and costs.is_floating_point()):
        raise TypeError("costs must be a torch tensor of floats; for others, use solve_budget")
    if torch._C._are_functorch_transforms_active():
        raise RuntimeError("relaxed_cost does not work under torch.func or vmap; pass a 3-D batch")
    if budget is None and penalty is None:
        raise TypeError("relaxed_cost needs budget or penalty, or both")
    known = BudgetKeywords.__optional_keys__ | ({"norm"} if budget is None else set())
    refuse_unknown("relaxed_cost", keywords, known)
    if isinstance(keywords.get("norm"), each):
        raise TypeError("relaxed_cost takes one norm for the whole batch")
    given = {"penalty": penalty, "weights": weights, "outlier_cost": outlier_cost}
    terms = {name: _tensor(value, costs) for name, value in given.items() if value is not None}
    is_demand = keywords.get("capacity") is not None and keywords.get("demand") is None
    if is_demand and "weights" in terms and terms["weights"].requires_grad:
        raise ValueError(
            "under capacity, weights that need a gradient cannot be the demand; pass demand"
        )
    tol = _DOUBLE_TOL if costs.dtype == torch.float64 else DEFAULT_TOL
    keywords = {"tol": tol, "max_iter": None, "warm_start": None} | keywords
    keywords |= {name: _for_solver(value, costs) for name, value in terms.items()}
    deadline, batch = deadline_after(keywords.pop("time_limit", None)), Batch(costs.detach())
    with solver_call(batch, keywords.pop("verbose", False), batch.count) as progress:
        budget_term = NO_BUDGET if budget is None else budget
        solutions = solutions_of(batch, deadline, progress, budget=budget_term, **keywords)
    warn_if_stopped(from_main_loop(solutions), batch.count)
    if not solutions:
        return costs.sum((-2, -1))

    # The envelope theorem: differentiate the objective with the solution held fixed.
    shares = dense_shares(solutions, costs.shape[-2:]).reshape(costs.shape)
    z = torch.from_numpy(shares).to(costs.device, torch.promote_types(costs.dtype, torch.float32))
    has_forbidden_pairs = costs.detach().max() == np.inf  # 0 * inf would be NaN.
    paid = (z * (costs.where(z > 0, 0) if has_forbidden_pairs else costs)).sum(-2).double()
    if (outlier := terms.get("outlier_cost")) is not None:
        coverage = _tensor(keywords.get("coverage", 1), costs)
        unmet = coverage - _tensor(shares.sum(-2), costs)
        paid = paid + unmet * outlier.where(unmet > _LEAST_UNMET, 0)
    value = (paid * terms.get("weights", 1)).sum(-1)
    if "penalty" in terms:
        levels = solutions.levels.reshape(costs.shape[:-1]).copy()
        levels = np.linalg.norm(shares, axis=-1) if keywords.get("norm") == 2 else levels
        value = value + (_tensor(levels, costs) * terms["penalty"]).sum(-1)
    return value.to(costs.dtype)


def _tensor(value: Any, costs: "Tensor") -> "Tensor":
    """In float64, on the device of `costs`. `each` becomes a line for each problem."""
    import torch

    if isinstance(value, each):
        lines = torch.broadcast_tensors(*(_tensor(own, costs) for own in value.values))
        return torch.stack(lines).reshape(len(lines), -1)
    return torch.as_tensor(value, dtype=torch.float64, device=costs.device)


def _for_solver(value: "Tensor", costs: "Tensor") -> Array | each:
    array = value.detach().cpu().numpy()
    if array.ndim == 2 and costs.ndim == 3:
        return each(array[:, 0] if array.shape[1] == 1 else array)
    return array
