"""Pretrained image and text encoders, by Hugging Face name or from a folder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sparse_select.plugins import import_extra

from .images import Encoded
from .storage import digest

PIXELS = "pixels"  # The built-in image encoder, which needs no download.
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
    except (OSError, ValueError) as error:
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
        if model.main_input_name != takes:
            raise ValueError(f"{name!r} is not {kind} encoder")
        with _loading(name) as transformers:
            self._prepare = getattr(transformers, preparer).from_pretrained(
                name, trust_remote_code=False
            )
        self._untrained = set(report["missing_keys"])
        self._model = model.to(device).eval()

    @cached_property
    def identity(self) -> Identity:
        # Sorted, so that it survives a release of transformers that renames the layers.
        parts = sorted(
            digest(weights.detach().cpu().numpy())
            for key, weights in self._model.named_parameters()
            if key not in self._untrained
        )
        return Identity(self.name, digest(parts))


class _Pixels:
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
            output = self._model(pixel_values=inputs)
            pooled = getattr(output, "pooler_output", None)
            if pooled is None or any("pooler" in key for key in self._untrained):
                pooled = output.last_hidden_state[:, 0]  # A ViT's class token.
            parts.append(pooled.flatten(1).to("cpu", copy=True))
        return torch.cat(parts)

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
        """For each text, the mean of its tokens in the last layer."""
        parts = []
        for start in range(0, len(texts), 4 * _BATCH):
            batch = list(texts[start : start + 4 * _BATCH])
            tokens = self._prepare(batch, padding=True, truncation=True, return_tensors="pt")
            tokens = tokens.to(self._device)
            real = tokens["attention_mask"].unsqueeze(2)
            states = self._model(**tokens).last_hidden_state
            parts.append(((states * real).sum(1) / real.sum(1)).cpu())
        return torch.cat(parts)
