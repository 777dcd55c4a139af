"""Recompute everything that a solution claims, in plain NumPy."""

import numpy as np
import pytest


def audit(solution, costs, *, budget=np.inf, penalty=0.0, norm=np.inf, pair_penalty=0.0, **terms):
    """Assert that the point is feasible and that objective, floor, bound and gap are as stated."""
    costs = np.asarray(costs, float)
    rows, width = costs.shape
    coverage = terms.get("coverage", 1)
    weights = np.broadcast_to(_given(terms.get("weights"), 1.0), width)
    outlier = np.broadcast_to(_given(terms.get("outlier_cost"), np.inf), width)
    penalty = np.broadcast_to(penalty, rows)
    forced, shut = (np.isin(np.arange(rows), terms.get(key, [])) for key in ("include", "exclude"))
    usable = np.isfinite(costs) & ~shut[:, None]
    weighted = np.where(usable, np.where(usable, costs, 0) * weights, np.inf)
    weighted_outlier = np.where(
        outlier < np.inf, np.nan_to_num(outlier, posinf=0) * weights, np.inf
    )

    z, y = solution.assignment.toarray(), solution.levels
    unmet = coverage - z.sum(axis=0)
    assert z.min() >= 0
    assert z.max() <= 1 + 1e-12
    assert not z[~usable].any()
    assert unmet.min() >= -1e-11 * coverage
    assert unmet[outlier == np.inf].max(initial=0) <= 1e-11 * coverage
    np.testing.assert_allclose(y, np.maximum(z.max(axis=1), forced), atol=1e-15)
    assert y.sum() <= budget * (1 + 1e-9)

    paid = np.where(usable, weighted, 0) * z
    unmet = np.where(unmet > 1e-12 * coverage, unmet, 0)
    left_out = np.where(outlier < np.inf, weighted_outlier, 0) * unmet
    opening = penalty @ (np.linalg.norm(z, axis=1) if norm == 2 else y)
    opening += y @ np.triu(np.broadcast_to(pair_penalty, (rows, rows)), 1) @ y
    size = np.abs(paid).sum() + np.abs(left_out).sum() + opening
    assert solution.objective == pytest.approx(
        paid.sum() + left_out.sum() + opening, abs=1e-10 * size
    )

    units = np.sort(np.minimum(np.vstack([weighted, *[weighted_outlier] * 9]), weighted_outlier), 0)
    shares = np.clip(coverage - np.arange(np.ceil(coverage)), 0, 1)
    floor = (shares @ units[: shares.size]).sum()
    assert solution.floor == pytest.approx(floor, abs=1e-10 * size)

    prices = solution.prices
    rounding = 1e-11 * (size + coverage * np.abs(prices).sum()) + 1e-150
    assert (prices <= weighted_outlier + rounding).all()
    leads = np.maximum(prices - weighted, 0)
    if norm == 2:
        assert (np.linalg.norm(leads, axis=1) <= penalty + rounding).all()
        bound = prices.sum()
    else:
        gains = leads.sum(axis=1) - penalty
        ranked = np.sort(np.maximum(gains[~forced & ~shut], 0))[::-1]
        spent = np.clip(budget - forced.sum() - np.arange(ranked.size), 0, 1)
        bound = coverage * prices.sum() - gains[forced].sum() - ranked @ spent
    assert solution.lower_bound == pytest.approx(bound, abs=rounding)
    assert solution.floor <= solution.lower_bound <= solution.objective
    distance, span = solution.objective - solution.lower_bound, solution.objective - solution.floor
    assert solution.gap * span == pytest.approx(distance, abs=rounding)


def _given(value, default):
    return default if value is None else value
