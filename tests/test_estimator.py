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


@parametrize_with_checks([ss.ExemplarSelector(), ss.ExemplarSelector(3, metric="manhattan")])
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
