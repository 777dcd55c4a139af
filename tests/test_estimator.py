import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")
DIGITS = load_digits().data[:700]


class AbsoluteSum:
    """A function whose name in a test's id is the same in every process."""

    def __call__(self, one, other):
        return np.abs(one - other).sum()

    def __repr__(self):
        return "absolute_sum"


def unfit_checks(estimator):
    if estimator.metric != "jaccard":
        return {}
    return {"check_clustering": "its points have no zeros, so they are all the same set of bits"}


ESTIMATORS = [
    ss.ExemplarSelector(),
    ss.ExemplarSelector(3, metric="minkowski", metric_params={"p": 3}),
]
ESTIMATORS += [
    ss.ExemplarSelector(3, metric=own) for own in ("cosine", "jaccard", "gower", AbsoluteSum())
]


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=unfit_checks)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_agrees_with_select_and_with_its_own_distances():
    model, selection = ss.ExemplarSelector(10).fit(DIGITS), ss.select(ss.Points(DIGITS), 10)
    assert sorted(model.medoid_indices_) == list(selection.indices)
    assert model.inertia_ == pytest.approx(selection.cost) == -model.score(DIGITS)
    assert model.gap_ == pytest.approx(1 - model.lower_bound_ / model.inertia_, abs=1e-12)
    assert_array_equal(model.cluster_centers_, DIGITS[model.medoid_indices_])
    assert_allclose(model.transform(DIGITS), cdist(DIGITS, model.cluster_centers_))
    assert_array_equal(model.labels_, model.transform(DIGITS).argmin(axis=1))


def test_ties_go_to_the_first_cluster_however_many_samples_are_asked_about():
    grid = np.random.default_rng(0).integers(30, size=(9000, 2))
    model = ss.ExemplarSelector(40, metric="manhattan").fit(grid[:300])
    assert_array_equal(model.predict(grid), model.transform(grid).argmin(axis=1))


def test_precomputed_distances_run_from_each_sample_to_the_training_samples():
    distances = np.array([[0, 1, 9], [5, 0, 9], [5, 1, 0]])
    model = ss.ExemplarSelector(1, metric="precomputed").fit(distances)
    assert (list(model.medoid_indices_), model.inertia_) == ([1], 2)
    assert_array_equal(model.transform([[7, 3, 1]]), [[3]])


def test_a_penalty_decides_the_count_and_outliers_have_no_cluster():
    frame = pd.DataFrame({"x": [0, 1, 2, 20, 21, 22, 99]})
    model = ss.ExemplarSelector(penalty=6, outlier_cost=5).fit(frame)
    assert (list(model.labels_), model.inertia_) == ([0, 0, 0, 1, 1, 1, -1], 9)


def test_too_few_distinct_samples_give_fewer_clusters_and_a_warning():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        assert list(ss.ExemplarSelector(3).fit_predict([[1], [1], [5], [5]])) == [0, 0, 1, 1]


DISTANCES = cdist(DIGITS[:40], DIGITS[:40])


@pytest.mark.parametrize(
    ("metric", "samples", "message"),
    [
        ("euclidean", DISTANCES, 'pass metric="precomputed"'),
        ("precomputed", np.triu(DISTANCES), r"X \+ X.T"),
        ("precomputed", np.tril(DISTANCES), r"X \+ X.T"),
        ("precomputed", np.exp(-DISTANCES / 50), "like similarities"),
        ("precomputed", DIGITS[:40] @ DIGITS[:40].T, "like similarities"),
        ("precomputed", np.where(DISTANCES[2, 7] == DISTANCES, np.nan, DISTANCES), r"X\[2, 7\]"),
        ("euclidean", np.ma.masked_equal([[1], [-999], [3]], -999), "masked"),
    ],
)
def test_samples_that_would_be_misread_are_refused(metric, samples, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ss.ExemplarSelector(2, metric=metric).fit(samples)


@pytest.mark.parametrize("metric", ["cosine", "precomputed"])
def test_samples_at_distance_zero_leave_no_cluster_empty(metric):
    samples = np.array([[1, 2], [2, 4], [3, 0], [5, 0]])
    samples = cdist(samples, samples, "cosine").round(9) if metric == "precomputed" else samples
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        model = ss.ExemplarSelector(3, metric=metric).fit(samples)
    assert list(np.bincount(model.labels_)) == [2, 2]
    assert model.medoid_indices_.size == 2


@pytest.mark.parametrize("metric", ["cosine", "precomputed"])
def test_shuffling_the_samples_changes_no_label(metric):
    def labels(order):
        samples = DISTANCES[np.ix_(order, order)] if metric == "precomputed" else DIGITS[order]
        return ss.ExemplarSelector(9, metric=metric).fit_predict(samples)

    order = np.random.default_rng(0).permutation(40)
    assert_array_equal(labels(order), labels(np.arange(40))[order])


def test_an_infinite_distance_forbids_the_pair():
    distances = np.array([[0, 1, 5], [1, 0, 4], [np.inf, np.inf, 0]])
    model = ss.ExemplarSelector(1, metric="precomputed").fit(distances)
    assert (list(model.medoid_indices_), model.score(distances)) == ([2], -9)
    assert list(model.predict([[1, 1, np.inf]])) == [-1]


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_the_score_does_not_depend_on_the_kind_of_output(output):
    model = ss.ExemplarSelector(3).set_output(transform=output).fit(DIGITS[:50])
    assert model.score(DIGITS[:50]) == pytest.approx(-model.inertia_)


def test_a_frames_headings_and_labels_count():
    frame = pd.DataFrame({"lon": [179, -179, 170], "lat": [0, 0, 0]}, list("abc"))
    weights = pd.Series({"c": 1, "b": 9, "a": 1})
    model = ss.ExemplarSelector(1, metric="great_circle").fit(frame, sample_weight=weights)
    assert_allclose(model.transform(frame)[:, 0], np.radians([2, 0, 11]) * 6371.0088, atol=1e-9)
    assert list(model.fit(frame, sample_weight=weights[["b", "c", "a"]]).medoid_indices_) == [1]
