"""From an unlabelled folder to labels: `pick`, then `predict`."""

import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import torch
from app_samples import pictures, write_classes
from PIL import Image
from torch.nn import functional

from sparse_select_apps import as3
from sparse_select_apps.as3.prediction import classify
from sparse_select_apps.as3.prototypes import Support
from sparse_select_apps.common.images import Encoded

CLASSES = ["=a", "b", "c", "d"]


@pytest.fixture
def photos(tmp_path):
    return write_classes(tmp_path / "photos", CLASSES, 6)


def classes_of(files):
    return sorted(Path(file).parent.name for file in files)


def test_picks_are_labelled_and_each_image_is_encoded_once(run, photos, monkeypatch):
    line = "as3 pick photos -k 4 --pretrained pixels --copy-to todo --plot sheet.png --json"
    picks = json.loads(run(line)[1])
    assert (classes_of(picks["files"]), picks["counts"]) == (CLASSES, [6] * 4)
    assert Path("sheet.png").exists()
    run(line)
    copies = sorted(path.read_bytes() for path in Path("todo").iterdir())
    assert copies == sorted(Path(file).read_bytes() for file in picks["files"])

    for file in map(Path, picks["files"]):
        Path("shots", file.parent.name).mkdir(parents=True)
        shutil.copy(file, Path("shots", file.parent.name, "renamed.png"))
    monkeypatch.delattr(Encoded, "decode")
    assert run("as3 predict shots photos --pretrained pixels --output labels.xlsx")[0] == 0
    _, *rows = openpyxl.load_workbook("labels.xlsx").active.iter_rows()
    assert [(row[1].value, row[1].data_type) for row in rows] == [
        (c, "s") for c in CLASSES for _ in range(6)
    ]


def test_labelled_images_and_their_like_need_no_pick(photos, tmp_path):
    for name in "bd":
        (tmp_path / "done" / name).mkdir(parents=True)
        shutil.copy(photos / name / "0.png", tmp_path / "done" / name)
    options = {"labelled": tmp_path / "done", "pretrained": "pixels"}
    assert classes_of(as3.pick(photos, 2, **options).files) == ["=a", "c"]
    with pytest.raises(ValueError, match="only 22 distinct"):
        as3.pick(photos, 23, **options)


def test_every_unreadable_image_is_listed_and_the_rest_are_labelled(photos, tmp_path):
    new = shutil.copytree(photos / "c", tmp_path / "new")
    for path in new / "1.png", new / "4.png", photos / "b" / "0.png":
        path.write_text("no image")
    with pytest.warns(UserWarning, match="left out"):
        result = as3.predict(photos, new, pretrained="pixels")
    assert result.labels == ["c"] * 4
    assert sorted(Path(file).name for file in result.unreadable) == ["0.png", "1.png", "4.png"]


def test_an_image_of_no_class_is_none_of_these(photos, tmp_path):
    (tmp_path / "new").mkdir()
    for seed in 2, 77:
        pictures(seed, 9)[-1].save(tmp_path / "new" / f"{seed}.png")
    result = as3.predict(photos, tmp_path / "new", pretrained="pixels", min_confidence=0.95)
    assert result.labels == ["c", None]


def test_an_unusable_cache_only_warns(photos, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(photos / "b" / "0.png"))
    with pytest.warns(UserWarning, match="not cached"):
        assert classes_of(as3.pick(photos, 4, pretrained="pixels").files) == CLASSES


def test_with_one_shot_a_weak_learner_gets_little_weight():
    random, labels = np.random.default_rng(0), np.tile(np.arange(8), 11)
    strong = random.normal(size=(8, 64))[labels] + 1.3 * random.normal(size=(88, 64))
    tables = [
        functional.normalize(torch.tensor(own).float())
        for own in (strong, random.normal(size=(88, 64)))
    ]
    task = (
        Support.of([own[:8] for own in tables], labels[:8]),
        [own[8:] for own in tables],
        np.ones(2),
    )
    scores, _, weights = classify(*task)
    alone = (tables[0][8:] @ tables[0][:8].T).numpy()
    assert weights[1] < 0.4 * weights[0]
    assert np.mean(scores.argmax(1) == labels[8:]) > np.mean(alone.argmax(1) == labels[8:])
    assert classify(*task, transductive=False)[2].tolist() == [1, 1]


def test_images_outside_the_class_folders_are_pointed_out(tmp_path):
    for name in "labelled/red/0.png", "labelled/blue/1.png", "labelled/green.png", "new/2.png":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.effect_noise((16, 16), 50).save(tmp_path / name)
    with pytest.warns(UserWarning, match="in no class folder"):
        as3.predict(tmp_path / "labelled", tmp_path / "new", pretrained="pixels", cache=False)
