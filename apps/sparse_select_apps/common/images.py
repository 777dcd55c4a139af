"""Find and decode images as cameras, editors and archives leave them."""

import io
import threading
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps, JpegImagePlugin

from .storage import reading

_DEPTHS = 8, 10, 12, 14, 16
_MOST_PIXELS = 180_000_000  # About Pillow's own limit.
_READING_A_LARGE_HEADER = threading.Lock()
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
# HEIC cannot be decoded. It is listed so that such photos are refused and not passed over.
_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".avif", ".heic", ".heif"),
}


class Encoded(NamedTuple):
    """An image that is not decoded yet. `name` is its file, unless it has its own `content`."""

    name: str
    content: bytes | None = None

    def decode(self, least_side: int | None = None) -> Image.Image:
        """Upright RGB. A JPEG may come smaller, but not below `least_side`."""
        with reading(self.name, "an image"), self._opened() as stored:
            if least_side:
                stored.draft(None, (2 * least_side, 2 * least_side))
            if stored.width * stored.height > _MOST_PIXELS:
                raise ValueError(f"it has over {_MOST_PIXELS:,} pixels; make it smaller")
            return _as_rgb(ImageOps.exif_transpose(stored))

    def _opened(self) -> Image.Image:
        """A JPEG can be decoded at an eighth of its size, so it skips Pillow's limit on size."""

        def source() -> str | io.BytesIO:
            return self.name if self.content is None else io.BytesIO(self.content)

        try:
            return JpegImagePlugin.JpegImageFile(source())
        except SyntaxError:
            return Image.open(source(), formats=_FORMATS)
        except Image.DecompressionBombError:  # `decode` applies our limit, after the reduction.
            with _READING_A_LARGE_HEADER:
                limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
                try:
                    return JpegImagePlugin.JpegImageFile(source())
                finally:
                    Image.MAX_IMAGE_PIXELS = limit

    def pixels(self, size: int) -> np.ndarray:
        """The whole image, resized to size x size x 3 bytes."""
        return np.asarray(self.decode(size).resize((size, size), Image.Resampling.BILINEAR))


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip it to white.
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() >= 2**16:
            raise ValueError("its pixels have no fixed range; save it with 8 bits a channel")
        # Cameras and scanners store fewer bits in a 16-bit file.
        bits = next(bits for bits in _DEPTHS if values.max() < 2**bits)
        image = Image.fromarray((values >> (bits - 8)).astype(np.uint8))
    if image.has_transparency_data:  # Dropping alpha would show the colours hidden under it.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def canonical(name: str) -> str:
    """macOS stores the accents of folder names in another form than editors do."""
    return unicodedata.normalize("NFC", name).strip()


def _visible(folder: Path) -> list[Path]:
    entries = (entry for entry in folder.iterdir() if not entry.name.startswith("."))
    return sorted((entry for entry in entries if entry.name != "__MACOSX"), key=lambda e: e.name)


def subfolders(folder: Path) -> list[Path]:
    return [entry for entry in _visible(folder) if entry.is_dir()]


def _images_under(folder: Path, deep: bool) -> Iterator[Path]:
    for entry in _visible(folder):
        if not entry.is_dir():
            if entry.suffix.lower() in _SUFFIXES:
                yield entry
        elif deep:
            yield from _images_under(entry, deep)


def holds_images(folder: Path) -> bool:
    """Whether any image lies directly in `folder`."""
    return any(_images_under(folder, deep=False))


def images_in(folder: Path) -> list[Encoded]:
    """The images at any depth of `folder`, in order of name; or that file alone."""
    found = [folder] if folder.is_file() else list(_images_under(folder, deep=True))
    if not found:
        raise ValueError(f"the folder {folder} holds no images")
    return [Encoded(str(path)) for path in found]


def class_folders(folder: Path) -> dict[str, list[Encoded]]:
    """The images of each subfolder."""
    classes = {entry.name: images_in(entry) for entry in subfolders(folder)}
    if not classes:
        raise ValueError(f"{folder} holds no class folders; it needs one folder of images a class")
    return classes
