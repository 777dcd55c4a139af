import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from app_samples import TINY, TINY_OPTIONS, numbered, write_classes

from sparse_select_apps import as3
from sparse_select_apps.as3 import evaluation, trainer
from sparse_select_apps.as3.domains import Domain
from sparse_select_apps.as3.learners import LEARNER_FORMAT
from sparse_select_apps.as3.report import Outcome
from sparse_select_apps.common.images import Encoded

FEW = as3.Episodes(episodes=4)
ONLY_AS3 = as3.Evaluation(method="as3")


@pytest.fixture
def workspace(domains, tmp_path):
    return as3.Workspace(domains, tmp_path / "work")


def learner(work, domain="ants"):
    (path,) = (work / "learners").glob(f"{domain}-*.safetensors")
    return LEARNER_FORMAT.read_tensors(path)


def test_the_demo_is_far_above_chance(run):
    status, out, _ = run("as3 demo --json --plot demo.png")
    result = json.loads(out)
    assert (status, result["chance"]) == (0, pytest.approx(0.2))
    assert result["accuracy"] > 0.7
    assert "synthetic" in result["data"]
    assert {row["method"] for row in result["results"]} == set(as3.Evaluation().method)


def test_the_stages_run_one_by_one_and_run_then_repeats_nothing(
    run, domains, text_model, monkeypatch
):
    choice = f"--target cats --tau 14 --encoder {text_model}"
    scoring = "--episodes 4 --urt-episodes 3"
    chosen = json.loads(run(f"as3 select data {choice} --json")[1])
    assert sum(map(len, chosen["chosen"].values())) == 14
    assert "no learners yet" in run("as3 evaluate data --selection cats-14-names")[2]
    assert run(f"as3 train data --selection cats-14-names {TINY_OPTIONS}")[0] == 0
    results = json.loads(run(f"as3 evaluate data {scoring} --json")[1])["results"]
    assert {row["target"] for row in results} == {"cats"}
    monkeypatch.delattr(trainer.Stepper, "step")
    monkeypatch.delattr(evaluation._Trial, "_scorers")
    monkeypatch.delattr("sparse_select_apps.as3.class_selection.class_costs")
    line = f"as3 run data {choice} {TINY_OPTIONS} {scoring} --no-baselines --json"
    assert json.loads(run(line)[1])["results"] == results


def test_names_pick_the_base_classes_that_share_them(workspace, domains, text_model):
    train = [workspace.domain("bees").classes[c] for c in workspace.classes("bees", "train")]
    names = dict(zip(numbered(6), train, strict=False))
    (domains / "cats" / "names.json").write_text(json.dumps(names))
    workspace = as3.Workspace(domains, workspace.work)
    selection = as3.select(workspace, "cats", 6, as3.Selecting(encoder=text_model, coverage=1))
    assert selection.chosen == {"ants": [], "bees": train[:6]}
    assert selection.summary()["dropped"] == ["ants"]


@pytest.mark.parametrize("by", ["centroids", "pseudo-centroids"])
def test_no_image_of_any_episode_informs_class_selection(workspace, monkeypatch, by):
    read, decode, trials = set(), Encoded.decode, []
    with monkeypatch.context() as patch:
        patch.setattr(Encoded, "decode", lambda self, side: read.add(self) or decode(self, side))
        settings = as3.Selecting(by=by, encoder="pixels", centroid_images=2)
        selection = as3.select(workspace, "cats", 14, settings)
    as3.train(workspace, selection, TINY)
    as3.train(workspace, "all", TINY)
    monkeypatch.setattr(evaluation, "_methods", lambda trial: trials.append(trial) or ["as3"])
    as3.evaluate(workspace, "cats", episodes=as3.Episodes(episodes=20))
    images = list(workspace.domain("cats").images(range(6)))
    assert len(trials) == 2
    for trial in trials:
        used = {images[row] for one in trial.episodes for row in (*one.support, *one.query)}
        assert set(images) - used == read & set(images)
        assert len(used) == 24


def test_names_leave_every_domain_a_learner_where_tau_has_room(tmp_path, text_model):
    for seed, name in enumerate(["ants", "bees"]):
        write_classes(tmp_path / "data" / name, numbered(40, name), 2, seed)
    workspace = as3.Workspace(tmp_path / "data", tmp_path / "work")
    for keeps, kept in (False, ["ants"]), (True, ["ants", "bees"]):
        settings = as3.Selecting(encoder=text_model, keep_domains=keeps)
        selection = as3.select(workspace, "ants", 24, settings, name=str(keeps))
        assert (list(selection.kept), selection.tau) == (kept, 24)


def test_touched_or_copied_images_keep_a_selection_and_its_learners(workspace, tmp_path):
    settings = as3.Selecting(by="centroids", encoder="pixels")  # Its classes have only 6 images.
    trained = as3.train(workspace, as3.select(workspace, "cats", 14, settings), TINY)
    copy = shutil.copytree(workspace.data, tmp_path / "copy", copy_function=shutil.copyfile)
    assert as3.select(as3.Workspace(copy, workspace.work), "cats", 14, settings) == trained
    assert as3.evaluate(workspace, "cats", (), ONLY_AS3, FEW).rows[0]["accuracy"] > 0.3


def test_files_swapped_between_classes_give_a_fresh_accuracy(domains, tmp_path):
    def accuracy():
        settings = as3.Evaluation(method="as3", pretrained="pixels")
        report = as3.evaluate(as3.Workspace(domains, tmp_path / "work"), "cats", (), settings, FEW)
        return report.rows[0]["accuracy"]

    files = sorted(domains.glob("cats/*/*.png"))
    for path in files:  # Equal sizes and times.
        path.write_bytes(path.read_bytes().ljust(2000, b"\0"))
        os.utime(path, (1, 1))
    assert accuracy() == 1
    for first, second in zip(files[:18:2], files[18::2], strict=True):
        first.rename(spare := tmp_path / "spare")
        second.rename(first)
        spare.rename(second)
    assert accuracy() < 0.9


def test_every_method_takes_every_adaptation_and_a_power_of_0_means_equal_weights(workspace):
    as3.train(workspace, "all", TINY)
    settings = as3.Evaluation(method=evaluation.METHODS, urt_episodes=2, weight_power=0)
    report = as3.evaluate(workspace, "cats", (), settings, FEW)
    found = {row["method"]: row["accuracy"] for row in report.rows}
    assert list(found) == list(evaluation.METHODS)
    assert min(found.values()) > 0.4
    for end in "+url", "+whiten":
        assert found[f"sur{end}"] == found[f"as3{end}"] == found[f"equal{end}"]


def test_a_urt_layer_is_found_under_the_name_that_version_1_gave_it(workspace, monkeypatch):
    as3.train(workspace, "all", TINY)
    settings = as3.Evaluation(method="urt", urt_episodes=2)
    with monkeypatch.context() as patch:
        patch.setattr(Domain, "fingerprint", Domain.version_1_fingerprint)
        as3.evaluate(workspace, "cats", (), settings, FEW)
    monkeypatch.delattr(torch.optim, "Adam")
    assert as3.evaluate(workspace, "cats", (), settings, FEW).rows[0]["accuracy"] > 0.4


def test_no_query_informs_learner_selection(workspace, monkeypatch):
    trials = []
    as3.train(workspace, "all", TINY)
    monkeypatch.setattr(evaluation, "_methods", lambda trial: trials.append(trial) or ["as3"])
    as3.evaluate(workspace, "cats", episodes=as3.Episodes(episodes=2, shots=3))
    (trial,) = trials
    blinded = replace(trial, episodes=trial.episodes[:1])
    for table in blinded.tables:
        table[trial.episodes[0].query] = torch.nan
    assert blinded.weights[0].min() < 1
    np.testing.assert_array_equal(blinded.weights[0], trial.weights[0])


def test_interrupted_training_continues_to_the_same_weights(workspace, tmp_path, killed_at):
    as3.train(as3.Workspace(workspace.data, tmp_path / "whole"), "all", TINY)

    def job():
        as3.train(workspace, "all", TINY, save_every=0)

    steps = killed_at(trainer.Stepper, "step", 7, job)
    job()
    assert len(steps) == 2 * 8 + 1
    (whole, fields), (resumed, same) = learner(tmp_path / "whole"), learner(workspace.work)
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)
    assert fields == same
    assert not list(workspace.work.rglob("*.checkpoint"))


def test_training_keeps_the_best_weights_and_stops_without_gains(workspace, monkeypatch):
    scores, seen = iter([0.5, 0.7, 0.6, 0.7] * 2), []

    def validate(backbone):
        seen.append({name: value.clone() for name, value in backbone.state_dict().items()})
        return next(scores)

    monkeypatch.setattr(trainer, "_validator", lambda *_: validate)
    as3.train(workspace, "all", replace(TINY, steps=100, restart_every=2, patience=2))
    weights, fields = learner(workspace.work)
    assert (fields["steps"], fields["best_step"]) == (8, 4)
    torch.testing.assert_close(weights, seen[1], check_device=False, check_stride=False)


def test_the_papers_preset_restarts_its_cosine():
    schedule = as3.Training(preset="paper").for_domain("vgg_flower")
    assert (schedule.steps, schedule.cycle, schedule.batch_size) == (50_000, 1500, 8)
    assert [*map(schedule.rate, (0, 750, 1500))] == pytest.approx([0.03, 0.015, 0.03])
    with pytest.raises(ValueError, match="no domain 'ants'"):
        as3.Training(preset="paper").for_domain("ants")


def test_two_gloo_processes_train_one_learner_a_domain(domains, tmp_path):
    launch = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    line = f"{launch} -m sparse_select as3 train data {TINY_OPTIONS} --device cpu --json"
    result = subprocess.run(
        [sys.executable, *line.split()], cwd=tmp_path, capture_output=True, text=True, timeout=240
    )
    assert result.returncode == 0, result.stderr
    assert list(json.loads(result.stdout)["learners"]) == ["ants", "bees"]
    assert learner(tmp_path / "as3-work")[1]["steps"] == 8


def test_learners_that_saw_the_test_classes_are_refused(workspace, domains):
    as3.train(workspace, "all", TINY)
    (domains / "ants" / "split.json").write_text(json.dumps({"test": numbered(18, "a")}))
    with pytest.raises(ValueError, match=r"trained on ants/a\d\d"):
        as3.evaluate(as3.Workspace(domains, workspace.work), "ants", (), ONLY_AS3, FEW)


def test_a_single_learner_classifies_one_shot_episodes_without_training(workspace):
    settings, episodes = as3.Evaluation(pretrained="pixels"), replace(FEW, ways=5, shots=1)
    rows = as3.evaluate(workspace, "cats", (), settings, episodes).rows
    assert [row["accuracy"] for row in rows] == [1] * 7
    assert rows[-1]["weights"] == {"pixels": 1}


def test_intervals_and_fkt_on_a_worked_example():
    def outcome(by, *accuracies):
        return Outcome("t", by, by, 9, "as3", np.array(accuracies), 0.2, {})

    report = as3.Report([outcome("all", 0.6, 0.8), outcome("names", 0.5, 0.7)])
    assert [line[-1] for line in report.table()] == ["as3", "70.0 ± 19.6", "60.0 ± 19.6"]
    assert report.table("fkt")[1:] == [["t", "names", "9", "10.0 ± 0.0"]]


def test_predict_labels_a_folder_and_shows_the_weights(run, workspace, tmp_path, image_model):
    as3.train(workspace, "all", TINY)
    shots = write_classes(tmp_path / "shots", ["x", "y", "z"], 3, seed=7)
    (tmp_path / "new").mkdir()
    for name in "zx":
        shutil.move(shots / name / "0.png", tmp_path / "new" / f"{name}.png")
    line = f"as3 predict shots new --work work --pretrained pixels --pretrained {image_model}"
    result = json.loads(run(f"{line} --json")[1])
    assert (result["files"], result["labels"]) == (["new/x.png", "new/z.png"], ["x", "z"])
    assert list(result["weights"]) == ["ants", "bees", "pixels", image_model]
    assert "weight" in run(line)[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("select data --target dogs --tau 5", "no domain 'dogs'; it has ants, bees, cats"),
        ("select data --target cats --tau 17", "from 1 to the 16 training classes"),
        ("select data --by random --tau 5 --name ../x", "plain file name"),
        ("select data/ants --by random --tau 5", "layout is DATA/domain/class/images"),
        ("train data --selection mine", "no selection 'mine'"),
        ("run data --by random --tau 3 --no-baselines", "keeps no domain"),
        ("run data --shots 6", "needs 7 images a class, but ants/a"),
        ("evaluate data", "no trained learners"),
        ("train data --device cuda:99", "no device cuda:99"),
        ("predict data/cats/c00 data", "no class folders"),
        ("predict data/cats data/cats/c00", "it would be a class"),
        ("predict data data/cats/c00", "it would be a class"),
        ("pick data/cats -k 37", "from 1 to the 36 images"),
        ("pick data/cats -k 2 --plot data/cats/sheet.png", "must be outside"),
    ],
)
def test_bad_input_gives_one_line(run, domains, line, message):
    status, out, err = run(f"as3 {line}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
