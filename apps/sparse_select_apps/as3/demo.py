"""The whole pipeline in miniature: glyphs as base domains, and handwritten digits as the target."""

import string
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sparse_select.plugins import import_extra

from ..common.encoders import PIXELS
from ..common.runtime import stream
from .class_selection import Selecting
from .episodes import Episodes
from .evaluation import Evaluation
from .pipeline import run
from .report import Report
from .schedule import Training
from .selections import ClassSelection, load_selection
from .workspace import Workspace

DEMO_DATA = (
    "The base domains are synthetic: glyphs drawn from matplotlib's fonts. The target is real: "
    "scikit-learn's handwritten digits, in 5-way 5-shot episodes."
)
_GLYPHS = {
    "latin": string.ascii_letters,
    "cyrillic": "".join(map(chr, range(0x410, 0x450))),
    "arrows": "".join(map(chr, range(0x2190, 0x21C0))),
}
_FONTS = ("Sans", "Sans-Bold", "Sans-Oblique", "Sans-BoldOblique", "SansMono", "SansMono-Bold")
_SIDE, _IMAGES, _TAU = 16, 24, 55


def _glyph(letter: str, font: ImageFont.FreeTypeFont, random: np.random.Generator) -> Image.Image:
    image = Image.new("L", (64, 64))
    thickness = random.integers(2)
    ImageDraw.Draw(image).text((32, 32), letter, 255, font, "mm", stroke_width=int(thickness))
    image = image.rotate(random.uniform(-15, 15), Image.Resampling.BILINEAR)
    left, top, right, bottom = image.getbbox() or (0, 0, 64, 64)
    margin = random.uniform(0.1, 0.3) * (right - left)
    return image.crop((left - margin, top, right + margin, bottom)).resize((_SIDE, _SIDE))


def _write_domains(folder: Path) -> None:
    def save(image: Image.Image, domain: str, label: str, number: int) -> None:
        (folder / domain / label).mkdir(parents=True, exist_ok=True)
        image.save(folder / domain / label / f"{number}.png")

    home = Path(import_extra("matplotlib", "apps").get_data_path(), "fonts", "ttf")
    fonts = [ImageFont.truetype(home / f"DejaVu{name}.ttf", 40) for name in _FONTS]
    random = stream("demo")
    for domain, letters in _GLYPHS.items():
        for letter in letters:
            for number in range(_IMAGES):
                glyph = _glyph(letter, fonts[number % len(fonts)], random)
                save(glyph, domain, f"U+{ord(letter):04X}", number)
    digits = import_extra("sklearn.datasets", "apps").load_digits()
    for number, (image, label) in enumerate(zip(digits.images, digits.target, strict=True)):
        save(Image.fromarray((image * 255 / 16).astype(np.uint8)), "digits", str(label), number)


def run_demo(folder: Path, device: str | None, verbose: bool) -> tuple[Report, ClassSelection]:
    _write_domains(folder / "data")
    workspace = Workspace(folder / "data", folder / "work", device=device, verbose=verbose)
    training = Training(
        width=8,
        image_size=_SIDE,
        steps=200,
        restart_every=100,
        batch_size=32,
        validation_episodes=30,
    )
    report = run(
        workspace,
        "digits",
        [_TAU],
        selecting=Selecting(by="centroids", encoder=PIXELS),
        training=training,
        evaluation=Evaluation(urt_episodes=200),
        episodes=Episodes(episodes=100, ways=5, shots=5),
    )
    assert report
    return report, load_selection(workspace.work, f"digits-{_TAU}-centroids")
