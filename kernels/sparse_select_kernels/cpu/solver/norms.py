"""The steps that depend on what rows pay and may do. The type of the first argument picks each."""

from ...records import CapacityTerms, QuotaTerms, TwoNormRows, TwoNormTerms
from ..runtime.jit import by_type
from . import capacity_step, max_norm, quota_step, two_norm
from .capacity_step import CapacityModel
from .quota_step import QuotaModel
from .two_norm import RowNorms

# ADMM. The row model holds what the row step keeps for each row.
new_row_model = by_type(
    max_norm.new_row_model,
    *(TwoNormTerms, two_norm.new_row_model),
    *(QuotaTerms, quota_step.new_row_model),
    *(CapacityTerms, capacity_step.new_row_model),
    allocates=True,
)
row_step = by_type(
    max_norm.row_step,
    *(RowNorms, two_norm.row_step),
    *(QuotaModel, quota_step.row_step),
    *(CapacityModel, capacity_step.row_step),
)
# A vector of states, less what the multiplier of a capacity takes off, now or at the anchor.
shifted = by_type(max_norm.shifted, CapacityModel, capacity_step.shifted)
anchor_row = by_type(max_norm.anchor_row, CapacityModel, capacity_step.anchor_row)
# The row step's shares, given its level: for a vector of pairs, and for one.
row_step_result = by_type(max_norm.row_step_result, RowNorms, two_norm.row_step_result)
row_step_share = by_type(max_norm.row_step_share, RowNorms, two_norm.row_step_share)
# A pair's share at an optimum where its price exceeds its cost by `gain`.
optimal_share = by_type(max_norm.optimal_share, RowNorms, two_norm.optimal_share)
# The level that gives the same shares after rho changes.
rescaled_level = by_type(max_norm.rescaled_level, RowNorms, two_norm.rescaled_level)
row_norm = by_type(max_norm.row_norm, RowNorms, two_norm.row_norm)

# The assignment of one column. `tighten` lowers the cost above which no row is needed.
tighten = by_type(max_norm.tighten, TwoNormRows, two_norm.tighten)
# From a heap of costs: the rows taken, their cost, the coverage left, and the last unit's cost.
take_shares = by_type(max_norm.take_shares, TwoNormRows, two_norm.take_shares)

# Each row's gain: the dual norm of its `max(price - cost, 0)`.
norms_of_gains = by_type(max_norm.norms_of_gains, TwoNormTerms, two_norm.norms_of_gains)
