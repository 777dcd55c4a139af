import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from app_samples import pictures, write_classes
from PIL import Image

from sparse_select._common.files import atomic_writer
from sparse_select_apps import as3
from sparse_select_apps.common.encoders import TextEncoder, image_encoder
from sparse_select_apps.common.images import Encoded, images_in
from sparse_select_apps.common.products import Linear
from sparse_select_apps.common.storage import Format

CPU = torch.device("cpu")


def decoded(path):
    return np.asarray(Encoded(str(path)).decode()).astype(int)


def test_every_way_of_saving_an_image_gives_its_pixels(tmp_path):
    grey = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)
    image, turned = Image.fromarray(grey), Image.Exif()
    turned[0x0112] = 6
    image.save(tmp_path / "grey.PNG")
    image.convert("P").save(tmp_path / "palette.gif")
    image.convert("CMYK").save(tmp_path / "cmyk.tif")
    image.rotate(90, expand=True).save(tmp_path / "turned.png", exif=turned)
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(np.dstack([0 * grey] * 3 + [255 - grey])).save(tmp_path / "ink.png")
    for stray in ("Thumbs.db", ".DS_Store", "._grey.PNG", "notes.txt"):
        (tmp_path / stray).write_text("stray")
    found = images_in(tmp_path)
    assert len(found) == 6
    for image in found:
        assert np.abs(decoded(image.name) - grey[:, :, None]).max() <= 1, image.name


@pytest.mark.parametrize("name", ["cut.jpg", "photo.HEIC"])
def test_an_unreadable_image_is_named(tmp_path, name):
    pictures(0, 1)[0].save(tmp_path / name, "JPEG")
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[: 700 if "cut" in name else 2])
    with pytest.raises(ValueError, match=name):
        images_in(tmp_path)[0].decode()


@pytest.mark.parametrize("name", ["deep.png", "deep.tif", "deep.pgm", "deep.pnm"])
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_a_16_bit_file_may_hold_fewer_bits(tmp_path, name, bits):
    grey = np.arange(0, 240, 10, dtype=np.uint16).reshape(4, 6)
    Image.fromarray(grey << (bits - 8)).save(tmp_path / name)
    assert np.abs(decoded(images_in(tmp_path)[0].name) - grey[:, :, None]).max() <= 1


def test_a_jpeg_past_pillows_limit_is_decoded_smaller(tmp_path, monkeypatch):
    Image.new("RGB", (800, 800), "red").save(tmp_path / "large.jpg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 20_000)
    assert Encoded(str(tmp_path / "large.jpg")).pixels(16)[0, 0, 0] > 250
    assert Image.MAX_IMAGE_PIXELS == 20_000


def test_the_draft_of_a_killed_write_is_removed_by_the_next(tmp_path):
    program = "import os, sys; from sparse_select.plugins import atomic_writer\n"
    program += "with atomic_writer(sys.argv[1]): os._exit(0)"
    subprocess.run([sys.executable, "-c", program, tmp_path / "one"], check=True)
    assert len(list(tmp_path.iterdir())) == 1
    with atomic_writer(tmp_path / "two"), atomic_writer(tmp_path / "three"):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["three", "two"]


def test_files_of_another_kind_or_a_later_version_are_refused(tmp_path):
    path, ours = tmp_path / "file", Format("app thing", 1)
    Format("app thing", 2).write_tensors(path, {"x": torch.ones(1)}, {})
    with pytest.raises(ValueError, match=r"version 2 .* upgrade"):
        ours.read_tensors(path)
    Format("other", 1).write_json(path, {})
    with pytest.raises(ValueError, match="not an app thing"):
        ours.read_json(path)
    path.write_bytes(pickle.dumps({}))
    with pytest.raises(ValueError, match="cannot read"):
        ours.read_tensors(path)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"width": 0}, "width must be finite and at least 1"),
        ({"width": 1.5}, "width must be of type int"),
        ({"learning_rate": np.nan}, "learning_rate must be finite"),
        ({"preset": "mine"}, "preset must be one of paper"),
    ],
)
def test_a_bad_setting_is_named(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        as3.Training(**given)


def test_large_linear_layers_match_torchs():
    torch.manual_seed(0)
    layer, inputs = Linear(300, 500), torch.randn(40, 300, requires_grad=True)
    results = []
    for forward in (Linear.forward, torch.nn.Linear.forward):
        outputs = forward(layer, inputs)
        gradients = torch.autograd.grad(outputs.sin().sum(), [inputs, *layer.parameters()])
        results.append([outputs, *gradients])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_a_texts_vector_does_not_depend_on_its_batch(text_model):
    encoder = TextEncoder(text_model, CPU)
    torch.testing.assert_close(encoder.encode(["ant"])[0], encoder.encode(["ant", "a big bee"])[0])


def test_layers_that_a_checkpoint_lacks_reach_neither_features_nor_identity(image_model, tmp_path):
    images = images_in(write_classes(tmp_path, ["a"], 2))
    first, second = (image_encoder(image_model, CPU) for _ in range(2))
    assert first.identity == second.identity
    assert torch.equal(first.encode(images), second.encode(images))


def test_an_encoder_of_the_wrong_kind_is_refused(text_model, tmp_path):
    with pytest.raises(ValueError, match="not an image encoder"):
        image_encoder(text_model, CPU)
    with pytest.raises(ValueError, match="cannot load the encoder"):
        TextEncoder(str(tmp_path), CPU)


def test_help_lists_the_apps_without_torch_and_their_use_says_what_to_install():
    program = "import sys; sys.modules['torch'] = None; from sparse_select._cli import main; main()"

    def run(*line):
        return subprocess.run(
            [sys.executable, "-c", program, *line], capture_output=True, text=True
        )

    assert "Few-shot" in run("--help").stdout
    failed = run("epgn", "demo")
    assert failed.returncode == 2
    assert "pip install '.[apps]'" in failed.stderr
