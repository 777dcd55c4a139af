import json

import numpy as np
import pytest
from app_samples import numbered, pictures, write_classes, write_records

from sparse_select_apps import as3
from sparse_select_apps.as3.folders import plain_names
from sparse_select_apps.common.images import Encoded


@pytest.fixture
def workspace(tmp_path):
    return lambda **options: as3.Workspace(tmp_path / "data", tmp_path / "work", **options)


def parts(workspace, name):
    return [workspace.classes(name, part) for part in ("train", "val", "test")]


def flat_spec(names, count=6):
    return {
        "__class__": "DatasetSpecification",
        "class_names": dict(enumerate(names)),
        "images_per_class": dict.fromkeys(range(len(names)), count),
        "classes_per_split": {"TRAIN": len(names) - 3, "VALID": 1, "TEST": 2},
    }


def test_records_and_folders_of_the_same_images_decode_alike(tmp_path, workspace):
    write_classes(tmp_path / "data" / "folders", numbered(7))
    write_records(tmp_path / "data" / "records", flat_spec(numbered(7)), 7)
    folders, records = (workspace().pixels(name, 16) for name in ("folders", "records"))
    np.testing.assert_array_equal(folders.images, records.images)
    assert {image.tobytes() for image in folders.images[6:12]} == {
        image.tobytes() for image in pictures(1, 6)
    }
    assert parts(workspace(), "records") == [[0, 1, 2, 3], [4], [5, 6]]


def test_a_bilevel_spec_gives_alphabets(tmp_path, workspace):
    spec = flat_spec(numbered(6), 2) | {
        "__class__": "BiLevelDatasetSpecification",
        "superclasses_per_split": {"TRAIN": 2, "VALID": 0, "TEST": 1},
        "classes_per_superclass": {0: 1, 1: 2, 2: 3},
    }
    write_records(tmp_path / "data" / "signs", spec, 6, 2)
    assert workspace().domain("signs").groups == [[0], [1, 2], [3, 4, 5]]
    assert parts(workspace(), "signs") == [[0, 1, 2], [], [3, 4, 5]]


def test_a_hierarchical_spec_gives_words_and_the_leaves_of_each_node(tmp_path, workspace):
    def graph(**children):
        return [
            {"wn_id": k, "words": f"{k} word, other", "children_ids": [*v]}
            for k, v in children.items()
        ]

    spec = {
        "__class__": "HierarchicalDatasetSpecification",
        "class_names": dict(enumerate("abcd")),
        "images_per_class": {
            "TRAIN": {"a": 2, "r": 2},
            "VALID": {},
            "TEST": dict.fromkeys("bcd", 2),
        },
        "split_subgraphs": {
            "TRAIN": graph(r="a", a=""),
            "VALID": [],
            "TEST": graph(x="yz", y="bc", z="cd", b="", c="", d=""),
        },
    }
    write_records(tmp_path / "data" / "nouns", spec, 4, 2)
    domain = workspace().domain("nouns")
    assert domain.groups == [[0], [1, 2, 3], [1, 2], [2, 3]]
    assert domain.class_names[1] == "b word"
    assert parts(workspace(), "nouns") == [[0], [], [1, 2, 3]]


def test_faulty_records_are_named(tmp_path, workspace):
    write_records(tmp_path / "data" / "short", flat_spec(numbered(4), 7), 4)
    assert len(workspace().pixels("short", 16).images) == 24  # Fewer than the specification says.
    records = tmp_path / "data" / "short" / "0.tfrecords"
    records.write_bytes(records.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"0\.tfrecords is truncated"):
        workspace().pixels("short", 16)
    (tmp_path / "data" / "short" / "dataset_spec.json").write_text('{"__class__": "x"}')
    with pytest.raises(ValueError, match=r"dataset_spec\.json.*no entry 'class_names'"):
        workspace().domain("short")


def test_a_drawn_split_is_saved_and_outlives_the_seed(domains, workspace):
    first = parts(workspace(), "ants")
    assert list(map(len, first)) == [8, 5, 5]
    assert sorted(np.concatenate(first)) == list(range(18))
    assert parts(workspace(seed=1), "ants") == first
    assert parts(workspace(), "cats") == [[], [], list(range(6))]
    write_classes(domains / "ants", ["new"])
    with pytest.raises(ValueError, match=r"ants\.json does not list 'new'"):
        parts(workspace(), "ants")


def test_a_split_file_may_name_alphabets_and_must_not_overlap(tmp_path, workspace):
    folder = write_classes(tmp_path / "data" / "signs", ["A/x", "A/y", "B/x", "C/x"], 1)
    (folder / "split.json").write_text(
        json.dumps({"train": ["A"], "valid": ["B/x"], "test": ["C"]})
    )
    assert parts(workspace(), "signs") == [[0, 1], [2], [3]]
    (folder / "split.json").write_text(json.dumps({"train": ["A", "B"], "test": ["A/y", "C"]}))
    with pytest.raises(ValueError, match="'A/y' in both train and test"):
        parts(workspace(), "signs")


def test_train_and_test_folders_are_a_split_of_classes(tmp_path, workspace):
    folder = write_classes(tmp_path / "data" / "pets", ["train/cat", "train/dog", "test/eel"], 1)
    assert parts(workspace(), "pets") == [[1, 2], [], [0]]
    write_classes(folder, ["test/cat"], 1)
    with pytest.raises(ValueError, match="'cat' in two parts"):
        workspace().domain("pets")


def test_one_subfolder_is_no_alphabet_and_mixed_depths_are_refused(tmp_path, workspace):
    folder = write_classes(tmp_path / "data" / "pets", ["cat/images", "dog"], 1)
    assert workspace().domain("pets").classes == ["cat", "dog"]
    write_classes(folder, ["cat/more"], 1)
    with pytest.raises(ValueError, match="same depth"):
        workspace().domain("pets")


def test_images_are_decoded_once_and_again_when_one_changes(domains, workspace, monkeypatch):
    before = workspace().pixels("cats", 16).digests
    with monkeypatch.context() as patch:
        patch.delattr(Encoded, "decode")
        assert workspace().pixels("cats", 16).digests == before
    pictures(99, 1)[0].save(domains / "cats" / "c01" / "0.png")
    changed = np.array(workspace().pixels("cats", 16).digests) != before
    assert np.flatnonzero(changed).tolist() == [1]
    assert len(workspace(max_images=2).pixels("cats", 16).images) == 12


def test_an_empty_folder_or_a_broken_image_is_named(domains, workspace):
    (domains / "ants" / "empty").mkdir()
    with pytest.raises(ValueError, match="empty holds no images"):
        workspace().domain("ants")
    (domains / "bees" / "b03" / "2.png").write_text("not an image")
    with pytest.raises(ValueError, match=r"b03/2\.png"):
        workspace().pixels("bees", 16)


def test_names_lose_prefixes_and_underscores():
    labels = ["001.Rock_Wren", "3", "3D printer", "Greek/character01"]
    assert plain_names(labels) == [
        "Rock Wren",
        "number 3",
        "3D printer",
        "Greek character01",
    ]


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["737-300", "747-300"], None),
        (["10 euro", "20 euro"], None),
        (["1 euro", "2 euro"], None),
        (["2 wheels", "boat"], None),
        (["1_ant", "2_bee"], ["ant", "bee"]),
        (["007 - ant", "120 - bee"], ["ant", "bee"]),
    ],
)
def test_only_a_numbering_is_cut_from_names(labels, names):
    assert plain_names(labels) == (names or labels)
