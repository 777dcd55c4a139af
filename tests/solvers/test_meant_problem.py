"""Calls that look valid, but would be solved as a problem that the caller did not mean."""

import numpy as np
import pandas as pd
import pytest
from audit import audit, audit_selection
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics.pairwise import haversine_distances
from sklearn.neighbors import kneighbors_graph

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")
LINE = np.array([[0], [1], [2], [10], [11], [13]])
COSTS = cdist(LINE, LINE)
CLOUD = np.random.default_rng(0).random((150, 2))


@pytest.mark.parametrize("keyword", ["include", "exclude"])
@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_zeros_and_ones_for_each_row_are_not_taken_as_indices(keyword, kind):
    with pytest.raises(ValueError, match=rf"np.array\({keyword}, bool\)"):
        ss.select(COSTS, 2, **{keyword: kind([0, 0, 0, 0, 0, 1])})


def test_a_square_sparse_matrix_must_store_some_of_its_diagonal():
    graph = kneighbors_graph(LINE, 3, mode="distance", include_self=True)
    for matrix in sparse.csr_array(COSTS), graph.maximum(graph.T):
        with pytest.raises(ValueError, match=r"no diagonal.*setdiag\(0\)"):
            ss.select(matrix, 2)
    assert ss.select(sparse.csr_array(COSTS + np.diag([np.inf] * 6)), 2).cost > 5


def test_features_and_condensed_distances_are_pointed_the_right_way():
    features = sparse.random_array((60, 200), density=0.05, rng=0)
    for matrix in features, features.tocsc()[:, features.sum(axis=0) > 0]:
        with pytest.raises(ss.InfeasibleError, match=r"ss\.Points"):
            ss.select(matrix, 3)
    with pytest.raises(ValueError, match="squareform"):
        ss.select(pdist(LINE), 2)


@pytest.mark.parametrize("dtype", [object, "str", "category"])
@pytest.mark.parametrize("use", [ss.Points, ss.ExemplarSelector(1).fit, lambda x: ss.select(x, 1)])
def test_digits_stored_as_text_are_no_numbers(dtype, use):
    with pytest.raises(TypeError, match="'area' is text"):
        use(pd.DataFrame({"a": [0.5, 1], "area": pd.Series(["02134", "10001"], dtype=dtype)}))


@pytest.mark.parametrize("heading", ["site_id", "population"])
def test_ids_and_weights_in_a_frame_are_no_coordinates(heading):
    with pytest.raises(ValueError, match=f"drop.*{heading}"):
        ss.Points(pd.DataFrame({"x": [0, 1], "y": [2, 3], heading: [7, 9]}))


@pytest.mark.parametrize("penalty", [1e9, 1e30])
def test_an_included_rows_penalty_does_not_dilute_the_gap(penalty):
    costs, penalties = cdist(CLOUD, CLOUD), np.append(penalty, np.ones(149))
    free = ss.solve_penalized(costs, np.append(0, penalties[1:]), include=[0], tol=1e-6)
    solution = ss.solve_penalized(costs, penalties, include=[0])
    audit(solution, costs, penalty=penalties, include=[0])
    assert solution.floor == pytest.approx(penalty)
    rest = (solution.assignment.toarray() * costs).sum() + solution.levels[1:].sum()
    assert rest == pytest.approx(free.objective, rel=1e-4)
    rows = ss.select(costs, penalty=penalties, include=[0]).indices
    assert costs[rows].min(axis=0).sum() + rows.size - 1 == pytest.approx(free.objective, rel=1e-2)


@pytest.mark.filterwarnings("ignore::sparse_select.LimitWarning")
@pytest.mark.parametrize("limit", [{"time_limit": 0}, {"max_iter": 1}])
def test_a_feasible_warm_start_survives_forbidden_pairs_and_a_limit(limit):
    costs = np.where((distances := cdist(CLOUD, CLOUD)) < 0.15, distances, np.inf)
    earlier = ss.select(costs, 21)
    later = ss.select(costs, 21, warm_start=earlier, **limit)
    audit_selection(later, costs, 21)
    assert later.cost <= earlier.cost * (1 + 1e-12)
    audit(ss.solve_budget(costs, 21, warm_start=earlier.relaxation, **limit), costs, budget=21)


def test_too_small_a_k_is_told_a_whole_lower_bound():
    costs = np.where(cdist(CLOUD, CLOUD) < 0.15, 1, np.inf)
    with pytest.raises(ss.InfeasibleError, match=r"a k of at least \d+ to .* a lower bound"):
        ss.select(costs, 12)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (LINE * 1e-170, "too close"),
        (np.hstack([LINE * 1e-170, np.ones((6, 1))]), "too close"),
        (np.vstack([LINE * 1e-170, [[1]]]), "too close"),
        (LINE + 2**60, "subtract a common offset"),
        (pd.DataFrame({"t": LINE[:, 0] - 2**60, "a": 0.5}), "subtract a common offset"),
    ],
)
def test_points_that_floats_cannot_tell_apart_are_refused(points, message):
    with pytest.raises(ValueError, match=message):
        ss.Points(points)


@pytest.mark.parametrize("scale", [1e-50, 2**55])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_extreme_points_that_floats_can_tell_apart_are_solved(scale, metric):
    assert list(ss.select(ss.Points(LINE * scale, metric=metric), 2).indices) == [1, 4]


def test_integer_costs_may_be_huge_only_where_rounding_is_harmless():
    with pytest.raises(ValueError, match="subtract a common offset"):
        ss.select(COSTS.astype(int) + 2**60, 2)
    assert ss.select(np.where(COSTS > 9, 2**63 - 1, COSTS.astype(int)), 2).cost == 5


@pytest.mark.parametrize("count", [60, 620])  # One matrix, and screens.
@pytest.mark.parametrize("spread", [1, 1e-3])
def test_great_circle_is_the_haversine_distance(count, spread):
    rng = np.random.default_rng(count)
    degrees = rng.uniform(-1, 1, (count, 2)) * [90 * spread, 180 * spread] + [0, 180]
    degrees[:4] = [[90, 5], [-90, 0], [0, 180], [0, 0]] if spread == 1 else degrees[:4]
    costs = 6371.0088 * haversine_distances(np.radians(degrees))
    chosen = ss.select(ss.Points(degrees, metric="great_circle"), 5)
    assert chosen.target_costs == pytest.approx(costs[chosen.indices].min(axis=0), abs=1e-6)
    prices = chosen.relaxation.prices
    bound = prices.sum() - np.sort(np.maximum(prices - costs, 0).sum(axis=1))[-5:].sum()
    assert chosen.lower_bound == pytest.approx(bound, rel=1e-8)
    assert chosen.gap < 0.02


def test_great_circle_refuses_what_are_no_degrees():
    with pytest.raises(ValueError, match="row 1 of points has the latitude -120"):
        ss.Points([[0, 0], [-120, 40]], metric="great_circle")
    with pytest.raises(ValueError, match="3 columns"):
        ss.Points(np.eye(3), metric="great_circle")
