"""Small untrained models of each architecture that needs its own pooling."""

import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
import transformers
from app_samples import write_classes

from sparse_select_apps.common.encoders import TextEncoder, image_encoder
from sparse_select_apps.common.images import images_in

CPU = torch.device("cpu")
SIZES = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "intermediate_size": 8,
}
VISION = SIZES | {"image_size": 32, "patch_size": 8}
STAGES = {"hidden_sizes": [8, 8, 8, 16], "depths": [1] * 4}
TOWERS = {
    "vision_config": VISION,
    "text_config": SIZES | {"vocab_size": 77, "max_position_embeddings": 8},
}


def saved(kind, options, folder):
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **options))
    model.save_pretrained(folder)
    settings = '{"image_processor_type": "ViTImageProcessor", "size": 32}'
    (folder / "preprocessor_config.json").write_text(settings)
    return model.eval()


def last_states(model, inputs):
    return model(pixel_values=inputs).last_hidden_state


@pytest.mark.parametrize(
    ("kind", "options", "pooled"),
    [
        (
            "segformer",
            STAGES | {"num_attention_heads": [1] * 4},
            lambda *a: last_states(*a).mean((2, 3)),
        ),
        ("poolformer", STAGES, lambda *a: last_states(*a).mean((2, 3))),
        ("ijepa", VISION, lambda *a: last_states(*a).mean(1)),
        ("vit_mae", VISION, lambda *a: last_states(*a)[:, 0]),
        ("clip", TOWERS, lambda m, x: m.visual_projection(m.vision_model(x).pooler_output)),
        ("siglip", TOWERS, lambda m, x: m.vision_model(x).pooler_output),
    ],
)
def test_each_architecture_is_pooled_over_the_whole_image(tmp_path, kind, options, pooled):
    model, images = saved(kind, options, tmp_path), images_in(write_classes(tmp_path / "i", "a", 2))
    model.config.mask_ratio = 0.0
    prepare = transformers.AutoImageProcessor.from_pretrained(tmp_path)
    inputs = prepare([image.decode() for image in images], return_tensors="pt")["pixel_values"]
    features = image_encoder(str(tmp_path), CPU).encode(images)
    torch.testing.assert_close(features, pooled(model, inputs), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["clip", "siglip"])
def test_a_text_tower_encodes_texts(tmp_path, text_model, kind):
    saved(kind, TOWERS, tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(text_model, model_max_length=8)
    tokenizer.save_pretrained(tmp_path)
    encoder = TextEncoder(str(tmp_path), CPU)
    torch.testing.assert_close(encoder.encode(["ant"])[0], encoder.encode(["ant", "big bee"])[0])


def test_weights_under_other_keys_are_refused(tmp_path, image_model):
    path = Path(shutil.copytree(image_model, tmp_path / "compiled")) / "model.safetensors"
    weights = {f"_orig_mod.{k}": v.clone() for k, v in safetensors.torch.load_file(path).items()}
    safetensors.torch.save_file(weights, path, {"format": "pt"})
    with pytest.raises(ValueError, match=r"no weights for .*_orig_mod"):
        image_encoder(str(path.parent), CPU)


def test_a_timm_model_without_timm_gives_one_line(tmp_path, monkeypatch):
    def lacking(*_, **__):
        raise ImportError("\nTimmWrapperConfig requires the timm library. You can install it\n")

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", lacking)
    with pytest.raises(ValueError, match=r"^cannot load .* requires the timm library; name"):
        image_encoder("timm/resnet18", CPU)
