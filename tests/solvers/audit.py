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
    floor = (shares @ units[: shares.size]).sum() + penalty[forced].sum()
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


def subset_cost(costs, rows, penalty=0.0, weights=1.0, coverage=1, outlier_cost=np.inf):
    rows = np.unique(np.asarray(rows, int))
    outlier = np.broadcast_to(outlier_cost, (coverage, costs.shape[1]))
    units = np.sort(np.vstack([costs[rows], outlier]), axis=0)[:coverage]
    if np.isinf(units).any():
        return np.inf
    return (weights * units).sum() + np.broadcast_to(penalty, len(costs))[rows].sum()


def audit_selection(
    selection, costs, k=None, include=(), exclude=(), tol=1e-3, exact=False, **terms
):
    """Assert that the subset is allowed, and that its cost, labels, bound and gap are as stated."""
    costs, indices, relaxed = np.asarray(costs, float), selection.indices, selection.relaxation
    audit(relaxed, costs, budget=k or np.inf, include=include, exclude=exclude, **terms)
    assert list(indices) == sorted(set(indices))
    assert indices.size == (k or indices.size)
    assert set(include) <= set(indices)
    assert not set(exclude) & set(indices)
    assert selection.cost == pytest.approx(
        subset_cost(costs, indices, **terms), rel=1e-10, abs=1e-12
    )

    nearest, is_served = costs[indices].min(axis=0, initial=np.inf), selection.labels >= 0
    np.testing.assert_array_equal(is_served, nearest < terms.get("outlier_cost", np.inf))
    paid = costs[indices[selection.labels[is_served]], np.flatnonzero(is_served)]
    np.testing.assert_allclose(paid, nearest[is_served], rtol=1e-12)

    rounding = 1e-10 * (abs(selection.cost) + abs(relaxed.floor)) + 1e-150
    assert relaxed.lower_bound - rounding <= selection.lower_bound <= selection.cost
    assert exact or selection.lower_bound == pytest.approx(relaxed.lower_bound, abs=rounding)
    distance, span = selection.cost - selection.lower_bound, selection.cost - relaxed.floor
    assert selection.gap * span == pytest.approx(distance, abs=rounding)
    assert (selection.status == "optimal") == (selection.gap <= (1e-9 if exact else tol))
