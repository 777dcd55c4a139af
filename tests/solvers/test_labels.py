"""pandas labels in and out, and what a `Selection` says about each target."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import sparse_select as ss

LINE = np.array([0, 1, 2, 10, 11, 13])
NAMES = list("abcdef")
COSTS = pd.DataFrame(np.abs(LINE[:, None] - LINE), NAMES, NAMES)
POINTS = ss.Points(pd.DataFrame({"x": LINE}, NAMES))
HEAVY_F = pd.Series([1, 1, 1, 1, 1, 100], NAMES)
FIJI = pd.DataFrame({"town": list("PQR"), "lon": [178, -179, 179.5], "lat": [-60, -61, -59.0]})


@pytest.mark.usefixtures("back_end")
@pytest.mark.parametrize("costs", [COSTS, POINTS])
@pytest.mark.parametrize(
    ("keywords", "names"),
    [
        ({"k": 2, "weights": HEAVY_F[::-1]}, "bf"),
        ({"k": 2, "weights": HEAVY_F.reset_index(drop=True)}, "bf"),
        ({"penalty": 6 / HEAVY_F[::-1]}, "bf"),
        ({"k": 1, "outlier_cost": (HEAVY_F / 2)[::-1]}, "f"),
        ({"k": 2, "include": (HEAVY_F > 1)[::-1]}, "bf"),
        ({"k": 2, "include": "f"}, "bf"),
        ({"k": 2, "exclude": ["e", 3]}, "bf"),
    ],
)
def test_arguments_are_matched_by_label(costs, keywords, names):
    assert ss.select(costs, **keywords).names == tuple(names)


def test_each_problem_of_a_batch_has_its_own_labels():
    batch = [COSTS, COSTS.iloc[::-1, ::-1]]
    assert [s.names for s in ss.select(batch, 2, weights=HEAVY_F)] == [("b", "f"), ("f", "b")]
    solutions = ss.solve_budget(batch, 1, include=ss.each(["a", "b"]))
    assert [s.levels.argmax() for s in solutions] == [0, 4]


def test_pair_penalties_are_matched_by_label():
    pairs = pd.DataFrame(np.outer(LINE, LINE), NAMES, NAMES)
    plain, shuffled = (ss.solve_pairwise(COSTS, 1, own) for own in (pairs, pairs.iloc[::-1, ::-1]))
    assert_array_equal(shuffled.levels, plain.levels)


@pytest.mark.parametrize(
    ("costs", "keywords", "message"),
    [
        (COSTS, {"weights": HEAVY_F.rename({"f": "g"})}, "has the label 'f'"),
        (
            COSTS.rename(columns={"b": "a"}),
            {"weights": HEAVY_F.rename({"b": "a"})[::-1]},
            "repeated",
        ),
        (COSTS, {"include": ["g"]}, "no row has that label"),
        (COSTS.rename({"c": "a"}), {"include": ["a"]}, r"positions \[0, 2\]"),
    ],
)
def test_labels_that_do_not_match_are_refused(costs, keywords, message):
    with pytest.raises(ValueError, match=message):
        ss.select(costs, 2, **keywords)


@pytest.mark.usefixtures("back_end")
def test_the_result_describes_each_target():
    chosen = ss.select(COSTS, 2, weights=[1, 2, 1, 1, 3, 0], outlier_cost=1.5)
    for result in chosen, pickle.loads(pickle.dumps(chosen)):
        assert_array_equal(result.target_costs, [1, 0, 1, 1, 0, np.inf])
        assert_array_equal(result.loads, [4, 4])
        assert_array_equal(result.assignment.sum(axis=1), [0, 3, 0, 0, 2, 0])
        expected = {"representative": [*"bbbee", None], "cost": [1, 0, 1, 1, 0, np.nan]}
        pd.testing.assert_frame_equal(result.to_frame(), pd.DataFrame(expected, NAMES))
    plain = ss.select(pd.DataFrame(COSTS.to_numpy()), 2, outlier_cost=1.5)
    assert plain.names is None
    assert plain.to_frame().representative.tolist() == [1, 1, 1, *plain.indices[[1, 1]], pd.NA]


@pytest.mark.usefixtures("back_end")
def test_the_assignment_has_all_of_a_targets_rows():
    rng = np.random.default_rng(0)
    costs, weights = rng.integers(6, size=(9, 70)), rng.random(70)
    chosen = ss.select(costs, 4, coverage=3, weights=weights, outlier_cost=4)
    z = chosen.assignment.toarray()
    assert ((z * costs).sum(0) + 4 * (3 - z.sum(0))) @ weights == pytest.approx(chosen.cost)
    assert z[chosen.indices[chosen.labels], np.arange(70)][chosen.labels >= 0].all()
    assert_allclose(chosen.loads, z[chosen.indices] @ weights)


def test_a_frames_headings_decide_the_metric_and_the_order():
    points = ss.Points(FIJI)
    assert points.metric == "great_circle"
    assert_array_equal(points.targets, FIJI[["lat", "lon"]])
    plane = FIJI.rename(columns={"lon": "x", "lat": "y"})[["x", "y"]]
    assert_array_equal(ss.Points(plane, metric="great_circle").targets, points.targets)
    assert_array_equal(ss.Points(plane, plane[["y", "x"]]).targets, plane)
    assert ss.Points(FIJI[["lon", "lat"]], metric="euclidean").metric == "euclidean"


def test_a_map_has_north_up_true_proportions_and_weights():
    chosen = pickle.loads(pickle.dumps(ss.select(ss.Points(FIJI), 1, weights=[1, 2, 4])))
    axes = chosen.plot(Figure().add_subplot())
    dots = axes.collections[0]
    assert_allclose(
        dots.get_offsets(), [[179.5, -59], [181, -61], [178, -60]]
    )  # Over the date line.
    assert_allclose(dots.get_sizes() / dots.get_sizes()[-1], [4, 2, 1])
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("longitude", "latitude")
    assert axes.get_aspect() == pytest.approx(2)


@pytest.mark.parametrize("costs", [COSTS, POINTS, ss.Points(np.eye(6))])
@pytest.mark.parametrize("keywords", [{"k": 2}, {"penalty": 99, "outlier_cost": 1}])
def test_any_selection_can_be_drawn(costs, keywords, tmp_path):
    from matplotlib import pyplot

    figure = (chosen := ss.select(costs, **keywords)).plot()
    figure.savefig(tmp_path / "plot.png", dpi=30)
    assert figure.axes[0].get_title() == f"{chosen.indices.size} representatives for 6 targets"
    pyplot.close(figure)


def test_the_pickles_of_format_1_open_and_work():
    stored = pickle.loads((Path(__file__).parents[1] / "released/1/results.pickle").read_bytes())
    by_type = {type(value).__name__: value for value in stored.values()}
    chosen, points, model = (by_type[name] for name in ("Selection", "Points", "ExemplarSelector"))
    for result in chosen, pickle.loads(pickle.dumps(chosen)):
        assert result.names is None
        assert_array_equal(result.to_frame().representative, chosen.indices[chosen.labels])
        assert_array_equal(result.assignment.argmax(axis=0), chosen.indices[chosen.labels])
        assert np.isnan(result.target_costs).all()
        assert "representatives" in result.plot(Figure().add_subplot()).get_title()
    assert ss.select(points, chosen.indices.size, warm_start=chosen).cost == pytest.approx(
        chosen.cost
    )
    assert_array_equal(model.predict(model.cluster_centers_), np.arange(model.n_clusters))


def test_the_pickles_of_format_2_open_and_work():
    stored = pickle.loads((Path(__file__).parents[1] / "released/2/results.pickle").read_bytes())
    chosen = stored["selection"]
    assert list(chosen.to_frame().representative) == [1, 1, 1, 4, 4, 4]
    assert chosen.plot(Figure().add_subplot()).get_title() == "2 representatives for 6 targets"
    assert ss.select(stored["points"], 2, warm_start=chosen).cost == pytest.approx(chosen.cost)


def test_arrays_do_not_load_pandas():
    code = "import sys, sparse_select as ss; ss.select(ss.Points([[0], [1]]), 1).assignment"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'pandas' not in sys.modules"], check=True
    )
