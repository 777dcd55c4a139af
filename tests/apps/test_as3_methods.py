from functools import partial

import numpy as np
import pytest
import torch
from torch.nn import functional

from benchmarks.plain_as3 import published_sur_gates
from sparse_select_apps.as3 import Weighting
from sparse_select_apps.as3.adaptation import ADAPTATIONS, adapted_scores
from sparse_select_apps.as3.augmentation import augmented
from sparse_select_apps.as3.class_selection import default_coverage, representatives
from sparse_select_apps.as3.class_vectors import centred_costs
from sparse_select_apps.as3.learner_costs import episode_terms, largest_penalty
from sparse_select_apps.as3.prototypes import Support, weighted_scores
from sparse_select_apps.as3.selections import ClassSelection
from sparse_select_apps.as3.sur import sur_gates
from sparse_select_apps.as3.urt import URT
from sparse_select_apps.as3.weighting import learner_weights, min_max

PROBLEMS = pytest.mark.parametrize("problem", ["pairwise", "norm2"])
# Two classes of two shots. One learner tells them apart; the other sees the same pair in each.
SHARP, BLIND = torch.eye(2)[[0, 0, 1, 1]], torch.eye(2)[[0, 1, 0, 1]]
WORKED = Support.of([SHARP, BLIND], np.array([0, 0, 1, 1]))


def sigmoid(value):
    return 1 / (1 + np.exp(-value))


def noisy(noises, shots=10, seed=0):
    """A support set of 4 classes, with a learner for each level of noise."""
    torch.manual_seed(seed)
    labels = np.arange(4).repeat(shots)
    means = torch.eye(4, 12)[labels]
    features = [functional.normalize(means + noise * torch.randn_like(means)) for noise in noises]
    return Support.of(features, labels)


def test_problem_sevens_terms_on_a_worked_example():
    sure = sigmoid(1)  # Cosines of 1 and 0.
    costs, penalties, disagreements = episode_terms(WORKED, 1, leave_one_out=False, pairwise=True)
    np.testing.assert_allclose(costs, [[2 - 2 * sure] * 4, [1] * 4], atol=1e-6)
    # Left out, a blind shot has a cosine of 0 to its class, and of sqrt(1/2) to the other.
    roots = np.sqrt(-4 * np.log([sure, sigmoid(-(0.5**0.5))]))
    np.testing.assert_allclose(penalties, (1 + roots / roots.mean()) / 2, atol=1e-6)
    both_ways = (sure - 0.5) * np.log(sure / (1 - sure))
    np.testing.assert_allclose(disagreements, both_ways / 2 * (1 - np.eye(2)), atol=1e-6)


def test_the_released_costs_charge_1_for_a_miss():
    support = Support.of([torch.eye(2)[[0, 0, 1, 1]]], np.array([0, 0, 0, 1]))
    costs = episode_terms(support, 1, leave_one_out=False, pairwise=False).costs
    expected = [sigmoid(-2 / 5**0.5)] * 2 + [1, sigmoid(1 / 5**0.5 - 1)]
    np.testing.assert_allclose(costs, [expected], atol=1e-6)


def test_leave_one_out_costs_skip_one_shot_classes():
    costs = episode_terms(WORKED, 1, leave_one_out=True, pairwise=True).costs
    np.testing.assert_allclose(costs, [[sigmoid(-1)] * 4, [sigmoid(0.5**0.5)] * 4], atol=1e-6)
    support = Support.of([SHARP, BLIND], np.array([0, 0, 1, 2]))
    assert episode_terms(support, 1, leave_one_out=True, pairwise=True).costs.shape == (2, 2)


def test_the_largest_penalties_and_min_max_on_a_worked_example():
    costs = np.array([[0.2, 0.4], [0.8, 0.2]])  # u = (0.6, -0.2).
    assert largest_penalty(costs, pairwise=True) == pytest.approx(0.4)
    assert largest_penalty(costs, pairwise=False) == pytest.approx(2**0.5 * 0.4 / 0.8)
    assert min_max(np.array([1, 3, 2]), 0.01) == pytest.approx([0.01 / 2.01, 1, 1.01 / 2.01])


@PROBLEMS
@pytest.mark.parametrize("leave_one_out", [True, False])
def test_each_episode_of_a_batch_favours_its_own_best_learner(problem, leave_one_out):
    supports = [noisy([0.1, 3, 3]), noisy([3, 3, 3], shots=1), noisy([3, 3, 0.1])]
    settings = Weighting(problem=problem, leave_one_out=leave_one_out, logit_scale=5)
    first, one_shot, last = learner_weights(supports, settings)
    assert first[0] == last[2] == 1
    assert max(first[1:].max(), last[:2].max()) < 0.5
    assert one_shot.tolist() == [1, 1, 1]


@PROBLEMS
def test_a_single_learner_or_identical_ones_get_full_weight(problem):
    support = noisy([0.5])
    twins = support._replace(features=[*support.features] * 2)
    assert learner_weights([support], Weighting(problem=problem)).tolist() == [[1]]
    assert learner_weights([twins], Weighting(problem=problem)).tolist() == [[1, 1]]


def test_a_grid_uses_its_largest_penalty_that_chooses_two_learners():
    def weights(*shares):
        return learner_weights([noisy([0.6] * 3)], Weighting(penalty_share=shares, smoothing=0.01))

    assert (weights(5) > 0.01).sum() == 1
    np.testing.assert_array_equal(weights(0, 0.05, 5), weights(0.05))


def test_a_query_scores_its_cosines_by_squared_weights():
    scores = weighted_scores(WORKED, np.array([1, 0.5]), [torch.eye(2)[:1]] * 2)
    np.testing.assert_allclose(scores, [[0.8 + 0.2 * 0.5**0.5, 0.2 * 0.5**0.5]], atol=1e-6)


@pytest.mark.parametrize("adaptation", ["url", "whiten"])
@pytest.mark.parametrize("shots", [2, 20])
def test_adaptation_discounts_a_nuisance_and_scores_each_query_alone(adaptation, shots):
    def sample(count):
        labels = np.arange(4).repeat(count)
        features = torch.eye(4, 12)[labels] + 0.05 * torch.randn(labels.size, 12)
        features[:, -1] = torch.tensor([3.0, -1]).repeat(2 * count) * torch.rand(labels.size)
        return functional.normalize(features), labels

    torch.manual_seed(0)
    (features, labels), (queries, truth) = sample(shots), sample(50)
    support, classify = Support.of([features], labels), partial(adapted_scores, adaptation)
    plain, adapted = (own(support, np.ones(1), [queries]) for own in (weighted_scores, classify))
    losses = [functional.cross_entropy(10 * own, torch.tensor(truth)) for own in (plain, adapted)]
    assert losses[1] < 0.7 * losses[0]
    torch.testing.assert_close(classify(support, np.ones(1), [queries[:3]]), adapted[:3])


@pytest.mark.parametrize("adaptation", ADAPTATIONS)
def test_one_shot_episodes_recognise_their_own_shots(adaptation):
    support = noisy([0.1, 0.1], shots=1)
    scores = adapted_scores(adaptation, support, np.ones(2), support.features)
    assert scores.argmax(1).tolist() == [0, 1, 2, 3]


def test_sur_equals_its_published_form_and_prefers_the_cleaner_learner():
    support = noisy([0.4, 3])
    torch.testing.assert_close(sur_gates(support), published_sur_gates(support), atol=0.01, rtol=0)
    assert sur_gates(support)[0] > sur_gates(support)[1] + 0.1


def test_urts_attention_is_the_mean_over_classes_of_a_softmax_over_learners():
    support, layer = noisy([0.3, 1, 2]), URT(3, 12)
    means = torch.stack([own.view(4, 10, 12).mean(1) for own in support.features], 1)
    queries = layer.query(means.flatten(1)).view(4, 1, 2, -1)
    products = (queries * layer.key(means).view(4, 3, 2, -1)).sum(3) / 512**0.5
    torch.testing.assert_close(layer(support, support.features)[1], products.softmax(1).mean(0).T)


def test_coverage_spans_the_papers_model_and_the_released_ranking():
    costs = np.array([[0, 9], [9, 0], [1, 4], [3, 3], [8, 8.5]])

    def chosen(tau, coverage):
        return sorted(representatives(costs, np.ones(2), tau, coverage)[0])

    assert chosen(2, 1) == [0, 1]
    assert chosen(2, 2) == [2, 3]
    assert chosen(3, 1) == [0, 1, 2]  # The budget does not bind, and the least sum fills it.
    assert [default_coverage(costs, tau) for tau in (1, 3, 4, 5)] == [1, 2, 4, 4]


def test_centring_removes_a_hub():
    base = torch.tensor([[10.0, 0, -0.1], [10, 3, 0], [10, -3, 0], [10, 0, 3], [10, 0, -3]])
    targets = torch.tensor([[10.0, 1, 0], [10, 0, 1]])
    assert (functional.normalize(base) @ targets.T).argmax(0).tolist() == [0, 0]
    assert centred_costs(base, targets).argmin(0).tolist() == [1, 3]


def test_a_domain_is_kept_with_over_a_tenth_of_its_classes_and_over_five():
    sizes = {"tenth": (10, 100), "more": (11, 100), "five": (5, 5), "six": (6, 50)}
    chosen = {name: ["class"] * count for name, (count, _) in sizes.items()}
    available = {name: total for name, (_, total) in sizes.items()}
    assert list(ClassSelection("s", "names", chosen, available, "").kept) == ["more", "six"]


def test_augmentation_shifts_without_flipping_and_keeps_grey_grey():
    ramp = torch.arange(80, 164, dtype=torch.uint8).view(1, 1, 84, 1).repeat(200, 84, 1, 3)
    images = augmented(ramp, np.random.default_rng(0))
    torch.testing.assert_close(images[:, 0], images[:, 2], atol=1e-4, rtol=0)
    slopes = 127.5 * images[:, 0, 0].diff()
    assert 0.8 <= slopes[:, 8:-8].min() < 0.85 < 1.15 < slopes.max() <= 1.201
    assert set((slopes < 0).sum(1).tolist()) == set(range(9))  # The reflected pixels.
