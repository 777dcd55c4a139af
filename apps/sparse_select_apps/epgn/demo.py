"""Zero-shot learning in miniature: signs drawn from strokes, whose attributes list the strokes."""

from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import sparse_select as ss

from ..common.encoders import PIXELS
from ..common.runtime import stream
from .evaluation import Report, evaluate
from .features import make_dataset
from .training import train

_CLASSES, _UNSEEN, _IMAGES, _STROKES_A_SIGN, _SIDE = 50, 10, 30, 6, 48
DEMO_DATA = (
    f"The data is synthetic: {_CLASSES} signs, each drawn {_IMAGES} times with a shaky hand, of "
    f"which {_UNSEEN} are unseen. A sign's attributes say which strokes it has."
)


def _write_signs(folder: Path) -> ss.Table:
    random, grid = stream("demo"), np.indices((3, 3)).reshape(2, -1).T
    strokes = np.array(
        [(a, b) for a, b in combinations(range(9), 2) if abs(grid[a] - grid[b]).max() == 1]
    )
    attributes = random.random((_CLASSES, len(strokes))).argsort(1) < _STROKES_A_SIGN
    names = tuple(f"sign {number:02}" for number in range(_CLASSES))
    for name, has in zip(names, attributes, strict=True):
        (folder / name).mkdir()
        for number in range(_IMAGES):
            corners = _SIDE * (0.2 + 0.3 * grid + random.normal(0, 0.06, grid.shape))
            image = Image.new("L", (_SIDE, _SIDE))
            for ends in corners[strokes[has]]:
                ImageDraw.Draw(image).line(ends.ravel().tolist(), 255, int(random.integers(2, 6)))
            image.save(folder / name / f"{number}.png")
    return ss.Table(attributes, names, None)


def run_demo(folder: Path, device: str | None, verbose: bool) -> Report:
    table = _write_signs(folder)
    unseen = (table.row_names or ())[-_UNSEEN:]
    data = make_dataset(
        folder, attributes=table, unseen=unseen, encoder=PIXELS, cache=False, verbose=verbose
    )
    return evaluate(train(data, device=device, verbose=verbose), data)
