"""Sparse features, bits, mixed tables and any other metric; and the path over k."""

import json
import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from audit import audit_selection
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sparse_select as ss
from sparse_select import _costs
from sparse_select._relaxation import tuning


def uphill(start, end):
    return np.maximum(end - start, 0).sum() + 0.5


def plain_cosine(one, other):
    has_one, has_other = one.any(axis=1)[:, None], other.any(axis=1)
    return np.where(
        has_one & has_other, np.nan_to_num(cdist(one, other, "cosine")), has_one ^ has_other
    )


def plain_gower(one, other, both):
    """From the candidates `one`, which are charged for what they lack if that is half or more."""
    parts, has_few = [], one.notna().mean(axis=1).to_numpy()[:, None] <= 0.5
    for name in one:
        own, theirs = one[name].to_numpy()[:, None], other[name].to_numpy()
        is_known = pd.notna(own) & pd.notna(theirs)
        extent = both[name].max() - both[name].min() if one[name].dtype == float else 0
        lacking = np.where(has_few & pd.notna(theirs), 1, np.nan)
        parts.append(
            np.where(is_known, abs(own - theirs) / extent if extent else own != theirs, lacking)
        )
    counts = (~np.isnan(parts)).sum(axis=0)
    return np.where(counts, np.nansum(parts, axis=0) / np.maximum(counts, 1), 1)


def mixed_table(rng, count):
    columns = {"size": rng.normal(size=count), "year": rng.integers(3, size=count) + 2000.0}
    frame = pd.DataFrame(columns | {"kind": rng.choice(list("abc"), count).astype(object)})
    return frame.mask(rng.random(frame.shape) < 0.2)


def case(name, rng, rows, width):
    """`Points`, and the matrix of a plain definition. With no `width`, the rows are the targets."""
    kind, _, metric = name.partition(" ")
    count, depth = rows + width, 70 if kind == "bits" else 6
    values = rng.normal(size=(count, depth)) * (rng.random((count, depth)) < 0.4)
    values[count // 2] = values[0] * (1 + 1e-9)  # Norms cancel between such points.
    values = values > 0 if metric in ("jaccard", "hamming", "russellrao") else values
    if kind == "dense" and metric in ("seuclidean", "mahalanobis"):
        values += rng.normal(size=values.shape)
    values = {"globe": rng.uniform(-1.5, 1.5, (count, 2)), "mixed": mixed_table(rng, count)}.get(
        kind, values
    )
    one, other = values[:rows], values[rows:] if width else values[:rows]
    params = {"p": 3} if metric == "minkowski" else None
    if special := {"cosine": plain_cosine, "haversine": haversine_distances}.get(metric):
        matrix = special(one, other)
    elif kind == "mixed":
        matrix = plain_gower(one, other, values)
    else:
        metric = uphill if metric == "callable" else metric
        fitted = {}
        if metric == "seuclidean":
            fitted = {"V": values.var(axis=0, ddof=1)}
        if metric == "mahalanobis":
            fitted = {"VI": np.linalg.inv(np.cov(values.T))}
        matrix = cdist(one, other, metric, **(params or fitted))
    one, other = (sp.csr_array(own) if kind == "sparse" else own for own in (one, other))
    return ss.Points(one, other if width else None, metric, params), matrix


NAMES = [f"sparse {name}" for name in ("cosine", "euclidean", "cityblock", "jaccard", "hamming")]
NAMES += ["bits jaccard", "bits hamming", "mixed gower", "globe haversine", "dense cosine"]
NAMES += [f"dense {name}" for name in ("minkowski", "seuclidean", "mahalanobis", "russellrao")]
NAMES += ["dense callable"]


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(12, 45), st.sampled_from([0, 9, 70]), st.booleans())
def test_a_metric_gives_the_cost_of_its_matrix_and_a_true_bound(name, seed, rows, width, in_blocks):
    points, matrix = case(name, np.random.default_rng(seed), rows, width)
    limits = {"_ONE_BLOCK": 0, "_MOST_KEPT_WHOLE": 0} if in_blocks else {"_ONE_BLOCK": 10**6}
    with mock.patch.multiple(_costs, **limits):
        np.testing.assert_allclose(
            _costs.source_for(points).gather(np.arange(rows)), matrix, 1e-9, 1e-14
        )
        found = ss.select(pickle.loads(pickle.dumps(points)), 3)
    assert found.cost == pytest.approx(matrix[found.indices].min(axis=0).sum())
    assert found.lower_bound <= ss.select(matrix, 3, exact=True).cost * (1 + 1e-9) + 1e-12
    gains = np.sort(np.maximum(found.relaxation.prices - matrix, 0).sum(axis=1))[-3:]
    assert found.lower_bound == pytest.approx(found.relaxation.prices.sum() - gains.sum(), abs=1e-9)


@pytest.mark.parametrize(
    "name", ["sparse cosine", "bits jaccard", "mixed gower", "dense russellrao"]
)
@pytest.mark.parametrize("width", [0, 900])
def test_a_metric_works_from_coarse_to_fine_and_with_constraints(name, width, monkeypatch):
    points, matrix = case(name, np.random.default_rng(1), 1000, width)
    best, groups = ss.select(matrix, 4), np.arange(1000) % 7
    monkeypatch.setattr(_costs, "_MOST_KEPT_WHOLE", 0)
    monkeypatch.setattr(tuning, "LARGE_WIDTH", 100)
    monkeypatch.setattr(tuning, "LEAST_TARGETS", 200)
    found = ss.select(points, 4, tol=0.01)
    assert found.cost == pytest.approx(matrix[found.indices].min(axis=0).sum())
    assert found.lower_bound <= best.cost * (1 + 1e-9) <= 1.011 * found.cost
    assert found.cost <= 1.011 * best.cost
    found = ss.select(points, 4, groups=groups, group_min={3: 2}, tol=0.05)
    assert (groups[found.indices] == 3).sum() >= 2


@pytest.mark.parametrize("value", [np.nan, -1.0])
def test_a_bad_distance_names_its_pair(value):
    points = np.arange(9.0)[:, None]
    with pytest.raises(ValueError, match=f"gives {value} for candidate 2 and target 7"):
        ss.select(ss.Points(points, metric=lambda a, b: value if (a, b) == (2, 7) else 1.0), 2)


def test_packed_bits_are_asked_about_and_then_agree():
    bits = np.random.default_rng(0).random((30, 128)) < 0.3
    with pytest.raises(ValueError, match="packed"):
        ss.Points(np.packbits(bits, axis=1), metric="tanimoto")
    packed = ss.Points(np.packbits(bits, axis=1), None, "hamming", {"packed": True})
    assert ss.select(packed, 3).cost == ss.select(ss.Points(bits, metric="hamming"), 3).cost


def test_hamming_compares_any_values():
    assert ss.select(ss.Points([[1, 2], [1, 3], [4, 3]], metric="hamming"), 1).cost == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[40.0, 3.0]], None, "haversine"), "great_circle"),
        (([[1.0]], None, "cosine", {"p": 3}), "has 'p', but cosine"),
        ((pd.DataFrame({"a": [1]}), None, "gower", {"weights": {"b": 1}}), "no column"),
        (([[1, 1], [2, 2], [3, 3]], None, "mahalanobis"), "singular"),
        ((sp.csr_array([[np.nan]]),), "row 0 has nan"),
        ((sp.csr_array([[1.0]]), None, "chebyshev"), "toarray"),
    ],
)
def test_bad_points_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ss.Points(*arguments)


def test_a_raw_table_goes_through_a_grid_search_and_keeps_its_ranges():
    frame = mixed_table(np.random.default_rng(0), 90).dropna(how="all")
    pipeline = make_pipeline(ss.ExemplarSelector(metric="gower"))
    search = GridSearchCV(pipeline, {"exemplarselector__n_clusters": [2, 6]}, cv=3).fit(frame)
    model, new = search.best_estimator_[0], frame[:5].assign(kind="unseen")
    expected = plain_gower(model.cluster_centers_, new, frame).T
    assert len(model.medoid_indices_) == 6
    np.testing.assert_allclose(search.transform(new), expected)
    np.testing.assert_array_equal(search.predict(new), expected.argmin(axis=1))


def test_the_estimator_starts_from_init_and_keeps_sparse_centres():
    points = sp.random_array((80, 30), density=0.2, rng=0, format="csr")
    best = ss.ExemplarSelector(5, metric="cosine", exact=True).fit(points)
    with pytest.warns(ss.LimitWarning):
        model = ss.ExemplarSelector(
            5, metric="cosine", init=best.medoid_indices_, max_iter=1, tol=0
        ).fit(points)
    assert (model.inertia_, model.n_iter_) == (pytest.approx(best.inertia_), 1)
    assert (model.cluster_centers_ != points[model.medoid_indices_]).nnz == 0


@pytest.mark.parametrize("terms", [{}, {"outlier_cost": 0.2, "include": [3]}, {"max_cost": 0.9}])
def test_a_path_never_rises_and_is_as_good_as_separate_calls(back_end, terms):
    points, ks = np.random.default_rng(0).random((300, 2)), [9, *range(1, 9), 9]
    path, matrix = ss.select_path(ss.Points(points), ks, **terms), cdist(points, points)
    assert (np.diff([own.cost for own in path[1:]]) <= 0).all()
    for k, own in zip(ks, path, strict=True):
        if "max_cost" not in terms:
            audit_selection(own, matrix, k, **terms)
        assert own.cost <= 1.002 * ss.select(matrix, k, **terms).cost
        assert own.gap < 0.04


def test_the_command_line_gives_the_cost_against_k(run, tmp_path):
    sp.save_npz(tmp_path / "texts.npz", sp.csr_array(np.repeat(np.eye(4), [4, 3, 2, 1], axis=0)))
    status, out, _ = run(
        "select --points texts.npz --metric cosine -k 1..3 --output k.csv --plot k.png"
    )
    assert (status, out.splitlines()[-1].split()[:3]) == (0, ["3", "1", "2"])
    assert pd.read_csv(tmp_path / "k.csv").cost.tolist() == [6, 3, 1]
    assert (tmp_path / "k.png").stat().st_size > 1000
    assert "not a count" in run("select --points texts.npz -k 5..2")[2]


def test_the_command_line_reads_a_mixed_table(run, tmp_path):
    frame = mixed_table(np.random.default_rng(0), 40).dropna(how="all")
    frame.assign(id=range(len(frame))).to_csv(tmp_path / "mixed.csv", index=False, na_rep="NA")
    result = json.loads(run("select --points mixed.csv --metric gower -k 3 --json")[1])
    assert result["read"]["columns"] == ["size", "year", "kind"]
    assert result["cost"] == pytest.approx(ss.select(plain_gower(frame, frame, frame), 3).cost)
    np.save(tmp_path / "line.npy", [[0.0, 0], [1, 1], [2, 2]])
    out = run('select --points line.npy --metric minkowski --metric-params {"p":1} -k 1 --json')[1]
    assert json.loads(out)["cost"] == 4


BIRDS = pd.DataFrame({"mass": [3.0, 4.0, None, 5.0], "island": list("aaaa")})


def test_a_row_that_is_mostly_missing_does_not_represent_the_others():
    assert ss.select(ss.Points(BIRDS, metric="gower"), k=1).indices.tolist() == [1]
    textbook = ss.Points(BIRDS, metric="gower", metric_params={"filled_share": 0})
    assert ss.select(textbook, k=1).indices.tolist() == [2]


def test_an_estimator_of_release_0_2_keeps_its_distances():
    model = ss.ExemplarSelector(1, metric="gower", metric_params={"filled_share": 0}).fit(BIRDS)
    model.metric_params = None
    del model.metric_params_["filled_share"]
    assert not pickle.loads(pickle.dumps(model)).transform(BIRDS).any()
