"""Each script of examples/ runs, and does its job."""

import re
import runpy
from pathlib import Path

import pandas as pd
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Run a script in a scratch folder, and return its variables."""
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_warehouses(example):
    plan = example("warehouses")["plan"]
    assert plan.loads.max() <= 1.2 * plan.loads.mean()
    assert plan.gap < 0.05
    assert pd.read_csv("warehouses.csv").representative.nunique() == 8
    assert Path("warehouses.png").exists()


def test_texts(example):
    found = example("texts")
    assert len(found["picks"]) == 15
    assert set(found["picks"].module) == set(found["texts"].module)


def test_typical_days(example):
    typical = example("typical_days")["typical"]
    assert (typical.status, typical.gap <= 1e-9) == ("optimal", True)


def test_training(example, capsys):
    example("training")
    before, after = map(float, re.findall(r"training: (\d+)", capsys.readouterr().out))
    assert after < 0.85 * before


def test_compare(example):
    example("compare")
    assert len(pd.read_csv("methods.csv")) == 5


def test_label_folder(example):
    assert example("label_folder")["is_right"].mean() > 0.8
