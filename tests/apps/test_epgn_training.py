from dataclasses import replace

import numpy as np
import pytest
import torch
from app_samples import QUICK, zero_shot_data, zero_shot_fields
from sklearn.metrics.pairwise import cosine_similarity

from sparse_select_apps import epgn
from sparse_select_apps.common.encoders import Identity
from sparse_select_apps.epgn.baselines import Eszsl, PlainRidge
from sparse_select_apps.epgn.exemplars import coreset, held_out_classes
from sparse_select_apps.epgn.fitting import batches
from sparse_select_apps.epgn.metrics import Curve
from sparse_select_apps.epgn.replay import Replayer
from sparse_select_apps.epgn.scaling import Whitening
from sparse_select_apps.epgn.stepper import Stepper

DEFAULT = epgn.Configuration(**QUICK)
PAPER = epgn.Configuration.preset("cub", **QUICK | {"hidden": 256, "learning_rate": 1e-3})
BOTH = pytest.mark.parametrize("configuration", [DEFAULT, PAPER], ids=["default", "paper"])


def assert_same(first, second):
    assert first.shift == second.shift
    states = (model.predictor.state_dict() for model in (first, second))
    torch.testing.assert_close(*states, atol=0, rtol=0)


@pytest.mark.parametrize(
    "configuration",
    [
        DEFAULT,
        replace(DEFAULT, coreset=3, held_out_by="select", critic=True),
        PAPER,
        replace(PAPER, held_out=0, distance="cosine"),
        replace(PAPER, cross_entropy="ordinary"),
        replace(PAPER, in_epochs=True, steps=4, refine_steps=1, refine_batch_size=8),
    ],
)
def test_unseen_classes_are_learnt_from_signed_features_and_attributes(configuration):
    data = zero_shot_data()
    report = epgn.evaluate(
        epgn.train(data, replace(configuration, episodes=10)), data, baseline=False
    )
    assert report.chance == 0.25
    assert report.scores["E-PGN"].T > 0.7


@BOTH
def test_nothing_of_the_test_split_reaches_training(configuration):
    fields, configuration = zero_shot_fields(), replace(configuration, coreset=5)
    first = epgn.train(epgn.Dataset(**fields), configuration)
    fields["features"][np.concatenate([fields["test_seen"], fields["test_unseen"]])] = 1e6
    fields["attributes"][-4:] = 1
    fields["val"] = fields["test_seen"][:6]  # As in xlsa17, whose val_loc covers test images.
    assert_same(first, epgn.train(epgn.Dataset(**fields), configuration))


def test_each_episode_refines_on_classes_that_its_base_steps_lack(monkeypatch):
    calls = []
    for name in ("base_step", "refining_step"):
        monkeypatch.setattr(
            Stepper, name, lambda _, x, labels, *__: calls.append({*labels.tolist()}) or x.sum()
        )
    epgn.train(zero_shot_data(), replace(PAPER, steps=1, refine_steps=1, batch_size=999))
    for base, refining in zip(calls[::2], calls[1::2], strict=True):
        assert (len(refining), base) == (3, set(range(12)) - refining)
    assert calls[1] != calls[3]


@pytest.mark.parametrize(("configuration", "call"), [(DEFAULT, 25), (DEFAULT, 65), (PAPER, 25)])
def test_an_interrupted_run_continues_to_the_same_model(tmp_path, killed_at, configuration, call):
    data, path = zero_shot_data(), tmp_path / "model"
    whole = epgn.train(data, configuration)

    def job():
        return epgn.train(data, configuration, path=path, save_every=0)

    steps = killed_at(Stepper, "base_step", call, job)
    assert_same(job(), whole)
    assert_same(job(), whole)
    assert (
        len(steps) == 40 * (1 + 3 * configuration.calibrate) + 5
    )  # Three folds hold out 9 classes.
    assert list(tmp_path.iterdir()) == [path]


def test_a_resumed_run_keeps_the_axes_of_its_whitening(tmp_path, killed_at, monkeypatch):
    data, settings = zero_shot_data(), replace(DEFAULT, calibrate=False)
    whole, eigh = epgn.train(data, settings), torch.linalg.eigh

    def job():
        return epgn.train(data, settings, path=tmp_path / "model", save_every=0)

    killed_at(Stepper, "base_step", 25, job)
    monkeypatch.setattr(torch.linalg, "eigh", lambda matrix: (eigh(matrix)[0], -eigh(matrix)[1]))
    assert_same(job(), whole)


def test_another_model_is_not_overwritten_unasked(tmp_path):
    data, path = zero_shot_data(), tmp_path / "model"
    first = epgn.train(data, DEFAULT, path=path)
    with pytest.raises(FileExistsError, match="overwrite"):
        epgn.train(data, PAPER, path=path)
    assert_same(epgn.load_model(path), first)
    epgn.train(data, PAPER, path=path, overwrite=True)
    assert epgn.load_model(path).configuration == PAPER


def test_a_model_refuses_another_encoder_split_or_shape():
    data = zero_shot_data(encoder=Identity("one", "1"))
    model = epgn.train(data, DEFAULT)
    assert epgn.evaluate(model, replace(data, encoder=Identity("moved", "1"))).scores
    with pytest.raises(ValueError, match=r"encoder is one .* is two"):
        epgn.evaluate(model, replace(data, encoder=Identity("two", "2")))
    with pytest.raises(ValueError, match="another split"):
        epgn.evaluate(model, replace(data, trainval=data.test_seen, test_seen=data.trainval))
    with pytest.raises(ValueError, match="features has 3 columns, but the model takes 20"):
        model.predict(np.ones((2, 3)), data.attributes)


def test_a_class_scores_the_same_in_any_company_and_only_seen_ones_are_shifted():
    data = zero_shot_data()
    model = replace(epgn.train(data, DEFAULT), shift=2.0)
    scores = model.scores(data.features, data.attributes)
    alone = model.scores(data.features, 5 * data.attributes[-1:])
    np.testing.assert_allclose(alone, scores[:, -1:], atol=1e-4)
    shifts = model.scores(data.features, data.attributes, seen=False) - scores
    np.testing.assert_allclose(shifts[0], [2] * 12 + [0] * 4, atol=1e-5)


def test_t_u_s_and_h_on_a_worked_example():
    scores = np.array([[5.0, 1, 0], [3, 1, 2], [2, 1, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1]])
    curve = Curve.of(scores, np.array([0, 1, 1, 1, 1, 2]), np.array([True, False, False]))
    assert curve.at(0) == pytest.approx((7 / 8, 3 / 4, 1, 6 / 7))
    assert curve.best_shift() == 2.5
    assert curve.at(2.5) == pytest.approx((7 / 8, 7 / 8, 1, 14 / 15))
    assert curve.at(9)[1:] == (7 / 8, 0, 0)


def test_eszsl_is_its_closed_form():
    data = zero_shot_data()
    features, labels, s = training = data.training()
    x, y = features / np.linalg.norm(features, axis=1, keepdims=True), np.eye(12)[labels]
    v = np.linalg.inv(x.T @ x + 3 * np.eye(20)) @ x.T @ y @ s @ np.linalg.inv(s.T @ s + np.eye(5))
    scores = Eszsl(training).scores(features, data.attributes, 3, 1)
    np.testing.assert_allclose(scores, x @ v @ data.attributes.T, atol=1e-5)


def test_the_ridge_baseline_is_its_closed_form():
    data = zero_shot_data()
    features, labels, s = training = data.training()
    (whitening := Whitening(20)).fit(torch.tensor(features), torch.tensor(labels))
    x = whitening(torch.tensor(features)).numpy()
    means = np.array([x[labels == label].mean(0) for label in range(12)])
    prototypes = data.attributes @ np.linalg.solve(s.T @ s + 0.3 * np.eye(5), s.T @ means)
    scores = PlainRidge(training).scores(x, data.attributes, 0.3)
    np.testing.assert_allclose(scores, cosine_similarity(x, prototypes), atol=1e-4)


def test_an_attribute_in_large_units_counts_as_if_scaled(tmp_path):
    fields = zero_shot_fields()
    large = epgn.Dataset(**fields | {"attributes": fields["attributes"] * [3000, 1, 1, 1, 1]})
    epgn.save_dataset(large, tmp_path / "d.npz")
    epgn.train(large := epgn.load_dataset(tmp_path / "d.npz"), DEFAULT).save(tmp_path / "m")
    unscaled = epgn.train(large, replace(DEFAULT, scale_attributes=False))
    good, bad = (
        epgn.evaluate(m, large).scores["E-PGN"].T
        for m in (epgn.load_model(tmp_path / "m"), unscaled)
    )
    assert good > 0.95 > bad + 0.2


def test_a_second_run_on_one_model_file_is_refused(tmp_path, monkeypatch):
    data, real, errors = zero_shot_data(), Stepper.set_rate, []

    def start_another(*arguments):
        with pytest.raises(FileExistsError, match="another run") as error:
            epgn.train(data, replace(DEFAULT, seed=1), path=tmp_path / "m", overwrite=True)
        errors.append(error)
        real(*arguments)

    monkeypatch.setattr(Stepper, "set_rate", start_another)
    epgn.train(data, PAPER, path=tmp_path / "m")
    assert errors
    assert epgn.load_model(tmp_path / "m").configuration == PAPER


def test_a_loaded_model_outlives_a_copy_over_its_file(tmp_path):
    data = zero_shot_data()
    for seed in 0, 1:
        epgn.train(data, replace(DEFAULT, calibrate=False, seed=seed), path=tmp_path / str(seed))
    model = epgn.load_model(tmp_path / "0")
    before = model.scores(data.features, data.attributes)
    with (tmp_path / "0").open("r+b") as file:
        file.write(bytes((tmp_path / "0").stat().st_size))
    np.testing.assert_array_equal(model.scores(data.features, data.attributes), before)


def test_confidences_match_the_accuracy_on_unseen_classes():
    fields = zero_shot_fields(classes=40, images=40)
    fields["features"] += 1.5 * np.random.default_rng(1).normal(size=fields["features"].shape)
    model = epgn.train(data := epgn.Dataset(**fields), DEFAULT)
    scores = model.scores(data.features[data.test_unseen], data.attributes[data.unseen])
    accuracy = np.mean(data.unseen[scores.argmax(1)] == data.labels[data.test_unseen])
    assert 0.5 < accuracy < 0.95
    assert model.confidences(scores, np.zeros(4, bool)).mean() == pytest.approx(accuracy, abs=0.1)


def test_a_coreset_has_each_classs_medoids_and_all_of_a_small_class():
    features = np.array([[0.0], [1], [2], [10], [11], [12], [7]])
    assert coreset(features, np.array([0] * 6 + [1]), 2, DEFAULT).tolist() == [1, 4, 6]


def test_held_out_classes_scale_down_and_selected_ones_spread_out():
    assert [DEFAULT.held_out_of(classes) for classes in (3, 12, 40, 150)] == [0, 3, 10, 10]
    with pytest.raises(ValueError, match="held_out 11 must leave 2 of the 12"):
        replace(DEFAULT, held_out=11).held_out_of(12)
    attributes = np.eye(3).repeat(20, 0)
    for classes in held_out_classes(attributes, replace(DEFAULT, held_out=3, held_out_by="select")):
        assert sorted(classes // 20) == [0, 1, 2]


def test_an_epoch_visits_every_image_once():
    drawn = list(batches(np.arange(10), 4, 2, True, np.random.default_rng(0)))
    assert len(drawn) == 6
    assert np.bincount(np.concatenate(drawn)).tolist() == [2] * 10


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs torch with CUDA")
@BOTH
def test_replayed_steps_train_the_same_model_as_eager_ones(configuration, monkeypatch):
    replayed = epgn.train(zero_shot_data(), configuration, device="cuda")
    monkeypatch.setattr(Replayer, "run", lambda _, step, *inputs: step(*inputs))
    assert_same(epgn.train(zero_shot_data(), configuration, device="cuda"), replayed)
