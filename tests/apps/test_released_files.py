"""Files that version 1 of each format wrote. They are never written again."""

import shutil
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pytest
from app_samples import TINY, numbered, write_classes

from sparse_select_apps import as3, epgn
from sparse_select_apps.as3 import trainer
from sparse_select_apps.common.settings import setting
from sparse_select_apps.epgn.stepper import Stepper

RELEASED = Path(__file__).parent / "released" / "1"
BEGUN = epgn.Configuration(episodes=4, steps=2, hidden=8, scaling="min-max")


def test_an_as3_work_folder_gives_its_split_and_scores(tmp_path):
    ants = write_classes(tmp_path / "data" / "ants", numbered(18))
    work = shutil.copytree(RELEASED / "work", tmp_path / "work")
    assert as3.Workspace(ants.parent, work, seed=1).classes("ants", "test") == [0, 2, 4, 10, 13]
    scores = as3.predict(ants, ants / "c00" / "0.png", work=work, adaptation="none").scores
    assert scores[0, :3] == pytest.approx([0.98931, 0.29472, 0.43044], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "expected"), [("default", [18.5471, 9.5311]), ("paper", [6.4267, -2.6704])]
)
def test_an_epgn_model_gives_its_scores_on_its_dataset(name, expected):
    data = epgn.load_dataset(RELEASED / "data.npz")
    model = epgn.load_model(RELEASED / f"{name}.safetensors")
    assert model.scores(data.features, data.attributes)[0, [0, 9]] == pytest.approx(
        expected, abs=1e-3
    )
    assert epgn.evaluate(model, data).chance == 0.25


def with_a_new_field(settings):
    @dataclass(frozen=True, kw_only=True)
    class Later(type(settings)):
        novelty: int = setting(2, "An option of a later release, with a new default.", was=1)

    return Later(**vars(settings))


@pytest.fixture
def begun(tmp_path):
    """Runs that version 1 finished or was interrupted in."""
    return shutil.copytree(RELEASED / "begun", tmp_path / "begun")


def counted(monkeypatch, owner, method):
    real, calls = getattr(owner, method), []
    monkeypatch.setattr(owner, method, lambda *arguments: calls.append(1) or real(*arguments))
    return calls


@pytest.mark.parametrize("settings", [TINY, with_a_new_field(TINY)])
def test_as3_skips_a_finished_learner_and_resumes_the_next(begun, tmp_path, monkeypatch, settings):
    for seed, name in enumerate(["ants", "bees"]):
        write_classes(tmp_path / "data" / name, numbered(18), seed=seed)
    steps = counted(monkeypatch, trainer.Stepper, "step")
    for _ in range(2):
        as3.train(as3.Workspace(tmp_path / "data", begun / "work"), "all", settings)
        assert len(steps) == 3


@pytest.mark.parametrize("change", [lambda settings: settings, with_a_new_field])
@pytest.mark.parametrize(("name", "left"), [("finished", 0), ("calibrating", 12), ("training", 4)])
def test_epgn_skips_or_resumes_under_the_old_defaults(begun, monkeypatch, change, name, left):
    data = epgn.load_dataset(RELEASED / "data.npz")
    steps = counted(monkeypatch, Stepper, "base_step")
    settings = change(BEGUN)
    model = epgn.train(data, settings, path=begun / name)
    whole = epgn.load_model(begun / "finished")
    assert len(steps) == left
    assert not list(begun.glob(f"{name}.*"))
    both = (own.scores(data.features, data.attributes, seen=False) for own in (model, whole))
    np.testing.assert_allclose(*both, atol=0.3)  # Another processor rounds the steps differently.


def test_overwriting_renews_a_model_under_the_new_defaults(begun):
    data = epgn.load_dataset(RELEASED / "data.npz")
    settings = BEGUN
    assert epgn.load_model(begun / "finished").configuration.ridge_share == 0
    assert (
        epgn.train(data, settings, path=begun / "finished", overwrite=True).configuration
        == settings
    )


@pytest.mark.parametrize(
    "kind", [as3.Training, as3.Selecting, as3.Episodes, as3.Weighting, epgn.Configuration]
)
def test_a_later_field_is_digested_only_where_it_differs_from_version_1(kind):
    later = with_a_new_field(kind())
    assert list(later.before_new_defaults().stored()) == kind.VERSION_1.split()
    assert later.stored()["novelty"] == 2
    assert set(kind.VERSION_1.split()) <= {field.name for field in fields(kind)}
