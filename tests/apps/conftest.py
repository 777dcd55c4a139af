import string

import pytest
import torch
from app_samples import numbered, write_classes


@pytest.fixture(autouse=True)
def _one_torch_thread():
    """Tiny networks only wait for more."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(autouse=True)
def _own_feature_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def domains(tmp_path):
    """Two base domains, and one too small to split."""
    for seed, (name, classes) in enumerate([("ants", 18), ("bees", 18), ("cats", 6)]):
        write_classes(tmp_path / "data" / name, numbered(classes, name[0]), seed=seed)
    return tmp_path / "data"


@pytest.fixture(scope="session")
def text_model(tmp_path_factory):
    """An untrained BERT that reads letters."""
    import transformers

    folder, letters = tmp_path_factory.mktemp("bert"), string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(tokens), intermediate_size=16, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(tokens))
    return str(folder)


@pytest.fixture(scope="session")
def image_model(tmp_path_factory):
    """An untrained ViT. Like a real classifier's checkpoint, it has no pooler."""
    import transformers

    folder = tmp_path_factory.mktemp("vit")
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    torch.manual_seed(0)
    config = transformers.ViTConfig(image_size=16, patch_size=8, intermediate_size=16, **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    settings = '{"image_processor_type": "ViTImageProcessor", "size": 16}'
    (folder / "preprocessor_config.json").write_text(settings)
    return str(folder)


@pytest.fixture
def killed_at(monkeypatch):
    """Interrupt `job` at that call of `owner.method`. The list returned counts every call."""

    def killed_at(owner, method, calls, job):
        real, made = getattr(owner, method), []

        def counted(*arguments):
            made.append(1)
            if len(made) == calls:
                raise KeyboardInterrupt
            return real(*arguments)

        monkeypatch.setattr(owner, method, counted)
        with pytest.raises(KeyboardInterrupt):
            job()
        return made

    return killed_at
