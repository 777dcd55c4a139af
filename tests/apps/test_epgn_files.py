import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
from app_samples import numbered, write_classes, zero_shot_data, zero_shot_fields

from sparse_select_apps import epgn
from sparse_select_apps.common.encoders import Identity
from sparse_select_apps.epgn.classes import read_attributes, read_descriptions

QUICK = "--episodes 10 --hidden 64 --learning-rate 0.01"


def assert_same(first, second):
    for name, value in vars(first).items():
        if name == "attributes":
            np.testing.assert_allclose(second.attributes, value, atol=1e-6)
        else:
            np.testing.assert_equal(getattr(second, name), value)


def test_a_saved_dataset_comes_back_whole(tmp_path):
    data = zero_shot_data(encoder=Identity("e", "1"), attribute_names="vwxyz", val=[1, 2])
    epgn.save_dataset(data, tmp_path / "data.npz")
    assert_same(data, epgn.load_dataset(tmp_path / "data.npz"))


def test_xlsa17_counts_from_one_and_its_val_loses_the_test_images(tmp_path):
    fields, names = zero_shot_fields(), numbered(16)
    images = {"features": fields["features"].T, "labels": fields["labels"][:, None] + 1}
    scipy.io.savemat(tmp_path / "res101.mat", images)
    parts = {key: fields[key] for key in ("trainval", "test_seen", "test_unseen")}
    parts["val"] = np.arange(24)
    splits = {f"{key}_loc": (rows[:, None] + 1).astype(np.uint16) for key, rows in parts.items()}
    splits |= {"att": 3 * fields["attributes"].T, "allclasses_names": np.array(names, object)}
    scipy.io.savemat(tmp_path / "att_splits.mat", splits)
    expected = zero_shot_data(class_names=names, val=[row for row in range(24) if row % 4])
    assert_same(expected, epgn.load_dataset(tmp_path))
    del splits["att"]
    scipy.io.savemat(tmp_path / "att_splits.mat", splits)
    with pytest.raises(ValueError, match=r"att_splits\.mat has no array 'att'"):
        epgn.load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": None}, "has no array 'labels'; it has features, attributes"),
        ({"labels": np.zeros(5)}, r"5 labels, but features is \(192, 20\)"),
        ({"attributes": np.ones((5, 16))}, "labels has 5 .* 5 rows of attributes"),
        ({"attributes": np.eye(16, 15)}, "row 15 of attributes is all zero"),
        ({"features": np.full((192, 2), np.nan)}, "row 0 of features is not finite"),
        ({"test_seen": [0, 1]}, "trainval and test_seen overlap: both have image 1"),
        ({"test_unseen": [0]}, "trainval and test_unseen overlap: both have the class '0'"),
        ({"test_seen": [191]}, "test_seen has the class '15'"),
        ({"trainval": np.ones(192, bool)}, "trainval must be a list of indices"),
        ({"class_names": np.array([None] * 16)}, "cannot read .*Object arrays"),
        ({"version": 2}, "upgrade"),
    ],
)
def test_a_faulty_dataset_says_why(tmp_path, changes, message):
    fields = zero_shot_fields() | changes
    np.savez(tmp_path / "bad.npz", **{k: v for k, v in fields.items() if v is not None})
    with pytest.raises(ValueError, match=message):
        epgn.load_dataset(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    "text",
    [
        'class,description\nÉlan,"big, brown"\nowl,wise\nowl,"says ""who"""\n',
        '\ufeffText;Name;\r\nbig, brown;E\u0301lan;\r\n;;\r\nwise; owl;\r\nsays "who";owl;\r\n',
        '\nid\tclass\ttext\n1\tÉlan\tbig, brown\n2\towl\twise\n3\towl\tsays "who"',
    ],
)
def test_descriptions_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "d.csv").write_bytes(text.encode())
    expected = {"Élan": ["big, brown"], "owl": ["wise", 'says "who"']}
    assert read_descriptions(tmp_path / "d.csv") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("owl,wise\nelk,big\n", "must name the columns"),
        ("class,description\nelk,big, brown\n", "line 2 has too many cells"),
        ("class,description\nelk,big\nowl\n", "row 2 below the header lacks"),
        ("sep=;\nclass;description\nelk;big\nElk;brown\n", "both 'elk' and 'Elk'"),
    ],
)
def test_faulty_descriptions_say_why(tmp_path, text, message):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_descriptions(tmp_path / "d.csv")


def test_the_demo_is_far_above_chance(run, tmp_path):
    status, out, _ = run("epgn demo --json --plot curve.svg")
    result = json.loads(out)
    assert (status, result["chance"]) == (0, 0.1)
    assert min(result[name] for name in "TusH") > 0.7
    assert "synthetic" in result["data"]
    assert "ESZSL" in (tmp_path / "curve.svg").read_text()


@pytest.fixture
def animals(tmp_path):
    write_classes(tmp_path / "animals", numbered(8), 5)
    values = np.random.default_rng(0).random((8, 9)).round(2)
    rows = [["class", *"abcdefghi"], *([f"c0{n}", *map(str, own)] for n, own in enumerate(values))]
    (tmp_path / "table.csv").write_text("\n".join(map(",".join, rows)))
    (tmp_path / "turned.csv").write_text("\n".join(",".join([r[0], *r[:0:-1]]) for r in rows))
    texts = "".join(f"c0{number},{letter * 3}\n" for number, letter in enumerate("stuvwxyz"))
    (tmp_path / "texts.csv").write_text("class,description\n" + texts)


def test_from_folders_and_attributes_to_predictions(run, animals, image_model):
    line = (
        "epgn features animals --attributes table.csv --encoder pixels --unseen c06,c07 --out d.npz"
    )
    sizes = json.loads(run(f"{line} --json")[1])
    assert [sizes[name] for name in ("trainval", "test_seen", "test_unseen")] == [24, 6, 10]
    assert "exists" in run(line)[2]
    assert run(f"epgn train d.npz --model m {QUICK} --no-calibrate")[0] == 0
    assert json.loads(run("epgn evaluate d.npz --model m --json")[1])["s"] == pytest.approx(1)
    predict = "epgn predict --model m --json --attributes"
    result = json.loads(run(f"{predict} table.csv animals/c03")[1])
    assert result["labels"] == ["c03"] * 5
    assert json.loads(run(f"{predict} turned.csv animals/c03")[1]) == result
    from_features = json.loads(run(f"{predict} table.csv --features d.npz")[1])
    np.testing.assert_allclose(from_features["scores"][15:20], result["scores"], atol=1e-3)
    assert "encoder is pixels" in run(f"{predict} table.csv animals --encoder {image_model}")[2]
    assert "as attributes" in run("epgn predict --model m animals --descriptions texts.csv")[2]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("columns", [[0, 1, 2, 3], [1, 2, 3, 0]])
def test_attributes_as_people_keep_them(tmp_path, name, columns):
    rows = [["Élan", True, 1, "55%"], ["owl", False, None, "5%"]]
    frame = pd.DataFrame(rows, columns=["class", "big", "horns", "brown"]).iloc[:, columns]
    if name == "t.csv":
        frame.to_csv(tmp_path / name, index=False, sep=";", encoding="cp1252")
    else:
        frame.to_excel(tmp_path / name, index=False)
    table = read_attributes(tmp_path / name)
    assert (table.row_names, table.values.tolist()) == (
        ("Élan", "owl"),
        [[1, 1, 0.55], [0, 0, 0.05]],
    )


def test_a_blank_among_measurements_is_not_zero(tmp_path):
    (tmp_path / "t.csv").write_text("class,kg,horns,big\nelk,500,1,1\nowl,,0,1\n")
    with pytest.raises(ValueError, match="'kg' of 'owl' is empty"):
        read_attributes(tmp_path / "t.csv")


def test_predict_writes_a_table_and_takes_a_shift_and_a_least_confidence(run, animals, tmp_path):
    (tmp_path / "upper.csv").write_text((tmp_path / "table.csv").read_text().upper())
    run(
        "epgn features animals --attributes upper.csv --encoder pixels --unseen c06,c07 --out d.npz"
    )
    run(f"epgn train d.npz --model m {QUICK}")
    (tmp_path / "animals" / "c03" / "bad.png").write_text("no image")
    line = "epgn predict animals/c03 --model m --attributes table.csv"
    with pytest.warns(UserWarning, match="bad.png"):
        assert run(f"{line} --shift 0 --output out.csv")[0] == 0
    table = pd.read_csv("out.csv")
    assert list(table.label[:5]) == ["c03"] * 5
    assert table.confidence[:5].between(1 / 8, 1).all()
    assert "cannot read" in table.error[5]
    (tmp_path / "animals" / "c03" / "bad.png").unlink()
    assert {*json.loads(run(f"{line} --shift 1e6 --json")[1])["labels"]} <= {"c06", "c07"}
    assert json.loads(run(f"{line} --min-confidence 1 --json")[1])["labels"] == [None] * 5
    assert "is an input" in run(f"{line} --output table.csv")[2]


def test_classes_by_description_join_the_seen_ones(animals, tmp_path, text_model):
    options = {"encoder": "pixels", "text_encoder": text_model}
    data = epgn.make_dataset(tmp_path / "animals", descriptions=tmp_path / "texts.csv", **options)
    model = epgn.train(data, epgn.Configuration(episodes=10, hidden=64, calibrate=False))
    images, new = tmp_path / "animals" / "c01", {"twin": "ttt", "other": ["q", "r"]}
    assert epgn.predict(model, images, descriptions=new).labels == ["twin"] * 5
    joined = epgn.predict(model, images, descriptions={"other": "q"}, with_seen=True)
    assert (joined.classes, joined.labels) == (["other", *numbered(8)], ["c01"] * 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--attributes table.csv --unseen c09", "unseen has 'c09'"),
        ("--attributes table.csv --descriptions texts.csv", "either attributes or descriptions"),
        ("--attributes twins.csv", "'c01' and 'c08' have equal or proportional"),
        ("--attributes short.csv", "the class folder 'c01' has no attributes"),
    ],
)
def test_bad_input_gives_one_line(run, animals, tmp_path, options, message):
    table = pd.read_csv("table.csv", index_col=0)
    pd.concat([table, 2 * table.loc[["c01"]].set_axis(["c08"])]).to_csv("twins.csv")
    (tmp_path / "short.csv").write_text("class,a,b\nc00,1,0\nc02,0,1\n")
    status, out, err = run(f"epgn features animals --encoder pixels --out d.npz {options}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
