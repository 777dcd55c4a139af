"""Pretrained image and text encoders, by Hugging Face name or from a folder."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from sparse_select.plugins import import_extra

from .images import Encoded
from .storage import digest

PIXELS = "pixels"  # The built-in image encoder, which needs no download.
_CLASS_TOKEN = re.compile("cls_token|class_embedding")
_UNUSED_LAYER = re.compile("pooler|mask_token|num_batches_tracked|position_ids")
_PIXELS_SIDE, _BATCH, _LARGEST_INPUT = 16, 16, 256


class Identity(NamedTuple):
    """What made some features. Equal weights are one encoder, whatever their names."""

    name: str
    fingerprint: str


def decoded_batches(
    images: Iterable[Encoded], decode: Callable[[Encoded], Any], size: int
) -> Iterator[list[Any]]:
    remaining = iter(images)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        while batch := list(islice(remaining, size)):
            yield list(pool.map(decode, batch))


@contextmanager
def _loading(name: str) -> Iterator[Any]:
    transformers = import_extra("transformers", "apps")
    logging = transformers.utils.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()  # It would list the unused head of every model.
    logging.disable_progress_bar()
    try:
        yield transformers
    except ImportError as error:
        cause = " ".join(str(error).split()).partition(". ")[0]
        raise ValueError(
            f"cannot load the encoder {name!r}: {cause}; name another model"
        ) from error
    except (OSError, ValueError, RuntimeError) as error:
        raise ValueError(f"cannot load the encoder {name!r}: {error}") from error
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


class _Pretrained:
    """A model whose input is `takes`, and the `preparer` from transformers that makes it."""

    def __init__(
        self, name: str, device: torch.device, takes: str, kind: str, preparer: str
    ) -> None:
        self.name, self._device = name, device
        with _loading(name) as transformers:
            model, report = transformers.AutoModel.from_pretrained(
                name, use_safetensors=True, trust_remote_code=False,
                dtype=torch.float32, output_loading_info=True,
            )  # fmt: skip
        # CLIP and SigLIP have a tower for images and one for texts.
        self._has_towers = hasattr(model, "get_image_features") and hasattr(
            model, "get_text_features"
        )
        if model.main_input_name != takes and not self._has_towers:
            raise ValueError(f"{name!r} is not {kind} encoder")
        with _loading(name) as transformers:
            self._prepare = getattr(transformers, preparer).from_pretrained(
                name, trust_remote_code=False
            )
        self._untrained = set(report["missing_keys"])
        if missing := sorted(key for key in self._untrained if not _UNUSED_LAYER.search(key)):
            raise ValueError(
                f"{name!r} has no weights for {len(missing)} of its layers, such as {missing[0]}; "
                "if its keys have a prefix such as _orig_mod., save the model again without it"
            )
        if hasattr(model.config, "mask_ratio"):  # ViT-MAE would hide random patches.
            model.config.mask_ratio = 0.0
        self._model = model.to(device).eval()

    @cached_property
    def identity(self) -> Identity:
        # Sorted, so that it survives a release of transformers that renames the layers.
        parts = sorted(
            digest(weights.detach().cpu().numpy())
            for key, weights in self._model.named_parameters()
            if key not in self._untrained
        )
        return Identity(self.name, digest(parts + ["pooled anew"] * self._is_pooled_anew()))

    def _is_pooled_anew(self) -> bool:
        """If so, what version 1 made of this encoder's features does not fit them."""
        return False

    @property
    def cache_key(self) -> str:
        return digest(self.identity.fingerprint, self._prepare.to_json_string())


def _embedding(output: Any) -> Tensor:
    """A tower's output, which older releases of transformers give as a bare tensor."""
    return getattr(output, "pooler_output", output)


class _Pixels:
    name = cache_key = PIXELS
    identity = Identity(PIXELS, PIXELS)

    def encode(self, images: Iterable[Encoded]) -> Tensor:
        pixels = np.stack([image.pixels(_PIXELS_SIDE).ravel() for image in images])
        return torch.from_numpy(pixels) / 127.5 - 1


class _PretrainedImages(_Pretrained):
    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__(name, device, "pixel_values", "an image", "AutoImageProcessor")

    @torch.no_grad()
    def encode(self, images: Iterable[Encoded]) -> Tensor:
        """One row an image."""
        parts = []
        for batch in decoded_batches(images, self._prepared, _BATCH):
            inputs = torch.cat(batch).to(self._device, memory_format=torch.channels_last)
            parts.append(self._pooled(inputs)[0].flatten(1).to("cpu", copy=True))
        return torch.cat(parts)

    def _pooled(self, inputs: Tensor) -> tuple[Tensor, bool]:
        """The features, and whether they differ from what version 1 took of this model."""
        model = self._model
        if self._has_towers:
            return _embedding(model.get_image_features(pixel_values=inputs)), False
        options = {}
        if hasattr(model.config, "mask_ratio"):  # It would shuffle the patches at random.
            height, width = (side // model.config.patch_size for side in inputs.shape[2:])
            patches = height * width
            options["noise"] = torch.arange(patches, device=inputs.device).expand(len(inputs), -1)
        output = model(pixel_values=inputs, **options)
        pooled = getattr(output, "pooler_output", None)
        if pooled is not None and not any("pooler" in key for key in self._untrained):
            return pooled, False
        states = output.last_hidden_state
        if states.ndim == 4:  # images x channels x height x width
            return states.mean((2, 3)), True
        has_class_token = any(_CLASS_TOKEN.search(key) for key, _ in model.named_parameters())
        return (states[:, 0], bool(options)) if has_class_token else (states.mean(1), True)

    @torch.no_grad()
    def _is_pooled_anew(self) -> bool:
        blank = self._prepare(Image.new("RGB", (_LARGEST_INPUT,) * 2), return_tensors="pt")
        return self._pooled(blank["pixel_values"].to(self._device))[1]

    def _prepared(self, image: Encoded) -> Tensor:
        return self._prepare(image.decode(_LARGEST_INPUT), return_tensors="pt")["pixel_values"]


ImageEncoder = _Pixels | _PretrainedImages


def image_encoder(name: str, device: torch.device) -> ImageEncoder:
    return _Pixels() if name == PIXELS else _PretrainedImages(name, device)


class TextEncoder(_Pretrained):
    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__(name, device, "input_ids", "a text", "AutoTokenizer")

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Tensor:
        """For each text, the mean of its tokens in the last layer, or a text tower's output."""
        parts = []
        for start in range(0, len(texts), 4 * _BATCH):
            batch = list(texts[start : start + 4 * _BATCH])
            padding = "max_length" if self._has_towers else True  # SigLIP pools the last position.
            tokens = self._prepare(batch, padding=padding, truncation=True, return_tensors="pt")
            tokens = tokens.to(self._device)
            if self._has_towers:
                parts.append(_embedding(self._model.get_text_features(**tokens)).cpu())
                continue
            real = tokens["attention_mask"].unsqueeze(2)
            states = self._model(**tokens).last_hidden_state
            parts.append(((states * real).sum(1) / real.sum(1)).cpu())
        return torch.cat(parts)
