"""Quotas, `k` with penalties, a radius and capacities."""

import json

import numpy as np
import pandas as pd
import pytest
import stress_constraints as stress
from hypothesis import given, settings
from hypothesis import strategies as st
from random_problems import KINDS, as_sparse
from scipy.spatial.distance import cdist

import sparse_select as ss
from sparse_select import reference

LINE = ss.Points([[0], [1], [2], [3], [10], [11]])
problems = st.builds(
    stress.problem,
    st.integers(0, 10**6),
    st.sets(st.sampled_from(stress.FEATURES), min_size=1),
    st.sampled_from(KINDS),
    st.booleans(),
)


@given(problems)
def test_relaxations_agree_with_cvxpy(problem):
    stress.check_relaxation(*problem)


@settings(max_examples=80)
@given(problems, st.integers(0, 99))
def test_selections_agree_with_highs(problem, seed):
    stress.check_selection(*problem, np.random.default_rng(seed))


def test_k_rows_pay_even_if_fewer_would_be_cheaper():
    found = ss.select(LINE, 3, penalty=[50, 40, 60, 60, 40, 70])
    assert (found.indices.tolist(), found.cost, found.status) == ([0, 1, 4], 134, "optimal")
    assert ss.solve_budget(LINE, 3, penalty=40).levels.sum() == pytest.approx(1, abs=1e-3)


def test_a_large_common_penalty_does_not_hide_the_gap():
    costs = np.random.default_rng(5).random((16, 40))
    assert ss.select(costs, 4, penalty=1e6).gap == pytest.approx(ss.select(costs, 4).gap, rel=0.05)


def test_groups_are_matched_by_label():
    frame = pd.DataFrame({"x": [0, 1, 2, 10, 11]}, index=list("abcde"))
    groups = pd.Series(["west"] * 3 + ["east"] * 2, frame.index)[::-1]
    found = ss.select(ss.Points(frame), 3, groups=groups, group_min={"east": 2})
    assert found.names == ("b", "d", "e")


def test_a_target_beyond_max_cost_goes_unserved_at_its_outlier_cost():
    found = ss.select(LINE, 1, max_cost=2, outlier_cost=100)
    assert (found.labels.tolist(), found.cost) == ([0, 0, 0, 0, -1, -1], 204)


def test_a_split_target_has_its_largest_share_as_its_label():
    found = ss.select([[0, 1], [5, 2]], 2, capacity=[5, 9], demand=[4, 4], split=True)
    np.testing.assert_allclose(found.assignment.toarray(), [[1, 0.25], [0, 0.75]])
    assert (found.labels.tolist(), found.target_costs.tolist()) == ([0, 1], [0, 2])
    assert (found.loads.tolist(), found.cost) == (pytest.approx([5, 3]), pytest.approx(1.75))


@pytest.mark.parametrize("name", ["quotas", "penalties", "radius", "capacity"])
def test_every_form_of_costs_gives_a_near_optimum(back_end, name):
    import dask.array

    rng = np.random.default_rng(2)
    points = rng.random((520, 2))
    costs = cdist(points, points)
    terms = {
        "quotas": {"groups": np.digitize(points[:, 0], [0.1, 0.2]), "group_min": 3},
        "penalties": {"penalty": 20 * rng.random(520)},
        "radius": {"max_cost": 0.225},
        "capacity": {"capacity": 52},
    }[name]
    for form in costs, ss.Points(points), as_sparse(costs), dask.array.from_array(costs, 300):
        found = ss.select(form, 10, **terms)
        levels = np.bincount(found.indices, minlength=520)
        cost = stress.check_result(found, levels, costs, terms | {"coverage": 1}, 10)
        assert found.cost == pytest.approx(cost)
        assert found.lower_bound <= stress.bound_of(
            found.relaxation.prices, costs, terms | {"coverage": 1}, 10, 10
        ) * (1 + 1e-9)
        assert found.gap < 0.04


def test_many_points_keep_to_quotas_and_a_radius():
    points = np.random.default_rng(0).random((21_000, 2))
    groups = np.digitize(points[:, 0], [0.02, 0.5])
    found = ss.select(ss.Points(points), 20, groups=groups, group_min=4, tol=0.02)
    assert np.bincount(groups[found.indices]).min() == 4
    assert found.gap < 0.02
    points = points[:8100]
    free = ss.select(ss.Points(points), 20, prove=False)
    radius = 0.97 * free.target_costs.max()
    found = ss.select(ss.Points(points), 20, max_cost=radius, prove=False)
    assert found.target_costs.max() <= radius
    assert found.cost < 1.02 * free.cost


@pytest.mark.filterwarnings("ignore::sparse_select.LimitWarning")
def test_large_clusters_hold_whole_targets_of_very_unequal_demand():
    rng = np.random.default_rng(3)
    points, demand = rng.random((600, 2)), rng.pareto(1.5, 600)
    terms = {"demand": demand, "capacity": 1.05 * demand.sum() / 4, "coverage": 1}
    found = ss.select(ss.Points(points), 4, **terms)
    stress.check_result(
        found, np.bincount(found.indices, minlength=600), cdist(points, points), terms, 4
    )
    assert (found.assignment.data == 1).all()
    assert found.gap < 0.03
    again = ss.select(ss.Points(points), 4, **terms, warm_start=found, time_limit=0, tol=1)
    assert again.cost <= found.cost * (1 + 1e-12)


def test_the_estimator_gives_clusters_of_equal_size_even_among_copies():
    points = np.repeat([[0.0], [1], [9]], [8, 2, 2], axis=0)
    model = ss.ExemplarSelector(3, capacity=4).fit(points)
    assert np.bincount(model.labels_).tolist() == [4, 4, 4]
    assert model.inertia_ == np.abs(points - model.cluster_centers_[model.labels_]).sum() == 16


ABC = list("aaabbc")


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"groups": ABC, "group_min": 2}, "the group 'c' needs 2 rows, but only 1 may be chosen"),
        ({"groups": ABC, "group_min": 1}, "the 3 groups need 3 rows together, but k is 2"),
        ({"groups": ABC, "group_max": {"a": 0, "b": 0}}, "may have 1 rows together, but k is 2"),
        ({"groups": ABC, "group_max": 1, "include": [0, 1]}, "2 rows of the group 'a'"),
        ({"groups": ABC, "group_min": {"a": 2}, "max_cost": 5}, "within the groups' limits"),
        ({"capacity": 2}, "the demand is 6, but 2 rows have a capacity of at most 4"),
        ({"capacity": 9, "demand": [1, 10, 1, 1, 1, 1]}, "target 1 has a demand of 10"),
        ({"capacity": 3.9, "demand": [1, 1, 1, 1, 1, 2]}, "no subset can serve"),
        ({"capacity": 3, "max_cost": 3}, "capacities"),
        ({"max_cost": 0.5}, "a k of at least 6.*raise max_cost"),
    ],
)
def test_an_impossible_request_says_why(terms, message):
    with pytest.raises(ss.InfeasibleError, match=message):
        ss.select(LINE, 2, **terms)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"group_min": 1}, "need groups"),
        ({"groups": ABC[1:]}, "5 labels, but there are 6 rows"),
        ({"groups": [1, 2, np.nan, 1, 1, 1]}, "row 2 has no group"),
        ({"groups": ABC, "group_min": {"d": 1}}, "'d', but no row"),
        ({"groups": ABC, "group_max": 0.5}, "whole number"),
        ({"demand": 2}, "demand needs capacity"),
        ({"split": True}, "split needs capacity"),
        ({"capacity": 9, "groups": ABC}, "capacity cannot be combined with groups"),
        ({"capacity": 9, "coverage": 2}, "capacity cannot be combined with a coverage"),
        ({"max_cost": np.nan}, "max_cost"),
    ],
)
def test_bad_constraints_are_named(terms, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ss.select(LINE, 2, **terms)


SITES = (
    "name,x,y,Region,rent,room,demand\nA,0,0,w,1,5,3\nB,1,0,w,9,5,3\nC,2,0,w,2,5,1\nD,9,0,e,1,5,1\n"
)
MATRIX = "site,A,B,C,D,Region,rent,room\nA,0,1,2,9,w,1,5\nB,1,0,1,8,w,9,5\nC,2,1,0,7,w,2,5\n"
MATRIX += "D,9,8,7,0,e,1,5\ndemand,3,3,1,1,,,\n"


@pytest.mark.parametrize("form", ["points", "matrix", "pairs"])
def test_the_command_line_reads_constraints_from_any_table(run, tmp_path, form):
    (tmp_path / "points.csv").write_text(SITES)
    (tmp_path / "matrix.csv").write_text(MATRIX)
    sites = pd.read_csv(tmp_path / "points.csv")
    pairs = sites.merge(sites[["name", "x", "demand"]], "cross", suffixes=("", "_to"))
    pairs.assign(km=abs(pairs.x - pairs.x_to), demand=pairs.demand_to).to_csv(
        tmp_path / "pairs.csv"
    )
    source = {
        "points": "--points points.csv --columns x,y",
        "matrix": "--costs matrix.csv --columns A..D --exclude demand",
        "pairs": "--costs pairs.csv --cost-column km --candidate-column name --target-column 9",
    }[form]

    def answer(options):
        status, out, err = run(f"select {source} -k 2 --json {options}")
        assert status == 0, err
        return json.loads(out)["names"], pytest.approx(json.loads(out)["cost"])

    assert answer("--penalty rent --group region --group-min W=2") == (["A", "C"], 11)
    assert answer("--penalty rent --max-cost 2") == (["A", "D"], 5)
    source = source.removesuffix("--exclude demand")
    assert answer("--penalty rent --capacity room --demand demand") == (["A", "C"], 11)
    run(f"select {source} -k 2 --capacity 5 --demand demand --split --output plan.csv")
    assert pd.read_csv(tmp_path / "plan.csv").share.min() == pytest.approx(2 / 3)


def test_an_excluded_row_fills_no_quota():
    terms = {"penalty": [0, 1, 5], "groups": list("abb"), "group_min": {"b": 1}, "exclude": [1]}
    for solver in ss.solve_penalized, reference.solve_penalized:
        assert solver(np.zeros((3, 2)), **terms).objective == pytest.approx(5, abs=1e-3)
