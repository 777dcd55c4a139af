import numpy as np
import pytest
from app_samples import counted_domain
from hypothesis import given
from hypothesis import strategies as st

from sparse_select_apps.as3.episodes import Episodes, Sampler


def sampler(counts, reserved=0, groups=(), is_wordnet=False, **settings):
    domain = counted_domain(counts, groups=groups, is_wordnet=is_wordnet)
    return Sampler(domain, range(len(counts)), Episodes(**settings), reserved)


@given(
    st.lists(st.integers(2, 300), min_size=5, max_size=70), st.integers(0, 3), st.integers(0, 99)
)
def test_episodes_obey_meta_datasets_rules(free, reserved, seed):
    counts = np.array(free) + reserved
    episode = sampler(counts, reserved).episode(seed, 0)
    ways, sizes = len(set(episode.classes)), np.array(free)[episode.classes]
    assert 5 <= ways == episode.classes.size <= 50
    assert set(np.bincount(episode.query_labels)) == {min(10, sizes.min() // 2)}
    assert np.bincount(episode.support_labels, minlength=ways).min() >= 1
    assert episode.support.size <= 500
    images = np.concatenate([episode.support, episode.query])
    owners = episode.classes[np.concatenate([episode.support_labels, episode.query_labels])]
    places = images - (np.cumsum(counts) - counts)[owners]
    assert np.unique(images).size == images.size
    assert ((reserved <= places) & (places < counts[owners])).all()


def test_ways_are_uniform_and_shots_follow_class_size_within_a_factor_of_four():
    episodes = sampler([1000] * 7 + [16_000], episodes=400).draw(0)
    ways = np.bincount([episode.classes.size for episode in episodes])
    assert ways[5:] == pytest.approx([100] * 4, abs=30)
    for episode in episodes:
        extra, is_large = np.bincount(episode.support_labels) - 1, episode.classes == 7
        assert extra[~is_large].max() < 4 * (extra[~is_large].min() + 1)
        assert (extra[is_large] + 1 > 4 * extra[~is_large].max()).all()


def test_an_episode_stays_in_one_alphabet_and_frequencies_predict_the_draws():
    drawer = sampler([20] * 28, groups=[range(5), range(5, 25), range(25, 28)], episodes=500)
    drawn = [episode.classes for episode in drawer.draw(0)]
    assert all(classes.max() < 5 or 5 <= classes.min() <= classes.max() < 25 for classes in drawn)
    observed = np.bincount(np.concatenate(drawn), minlength=28) / 500
    assert drawer.frequencies() == pytest.approx([0.5] * 5 + [0.3125] * 20 + [0] * 3)
    assert observed == pytest.approx(drawer.frequencies(), abs=0.08)


def test_a_wordnet_episode_is_a_node_of_5_to_392_leaves_cut_to_50():
    nodes = [range(4), range(10, 17), range(20, 100), range(400)]
    drawn = sampler([4] * 400, groups=nodes, is_wordnet=True, episodes=40).draw(0)
    assert {episode.classes.size for episode in drawn} == {7, 50}
    assert all(10 <= episode.classes.min() <= episode.classes.max() < 100 for episode in drawn)


def test_fixed_episodes_have_their_shape_and_depend_only_on_the_seed():
    drawer = sampler([9] * 8, ways=3, shots=2, queries=15)
    episode = drawer.episode(0, 0)
    assert episode.support_labels.tolist() == [0, 0, 1, 1, 2, 2]
    assert episode.query.size == 3 * 7
    assert drawer.episode(0, 0).support.tolist() == episode.support.tolist()
    assert drawer.episode(1, 0).support.tolist() != episode.support.tolist()


def test_too_few_classes_or_images_are_named():
    with pytest.raises(ValueError, match="needs 5 classes, but counted has only 4"):
        sampler([9] * 4)
    with pytest.raises(ValueError, match="needs 6 images a class, but counted/c02 has 5"):
        sampler([9, 9, 5, 9, 9], shots=5)
