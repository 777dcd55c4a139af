"""Files that version 1 of each format wrote. They are never written again."""

import shutil
from pathlib import Path

import pytest
from app_samples import numbered, write_classes

from sparse_select_apps import as3, epgn

RELEASED = Path(__file__).parent / "released" / "1"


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
