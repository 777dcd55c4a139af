"""Turn sprite sheets into class folders: python -m benchmarks.fewshot_data --data IN OUT."""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image


def convert(sheets, folder):
    """Each `name.json` in `sheets` describes a sheet that has one row of tiles a class."""
    for description in sorted(sheets.glob("*.json")):
        meta = json.loads(description.read_bytes())
        domain, tile, classes = folder / meta["name"], meta["tile"], meta["class_ids"]
        if (domain / "split.json").exists():
            continue
        if "alphabets" not in meta:
            classes = [str(name).replace("/", "-") for name in classes]
        sheet = np.asarray(Image.open(sheets / meta["image"]).convert("RGB"))
        tiles = sheet.reshape(len(classes), tile, -1, tile, 3).swapaxes(1, 2)
        for name, images in zip(classes, tiles, strict=True):
            (domain / name).mkdir(parents=True, exist_ok=True)
            for number, image in enumerate(images):
                Image.fromarray(image).save(domain / name / f"{number:03}.png", compress_level=1)
        names = dict(zip(classes, meta["class_names"], strict=True))
        (domain / "names.json").write_text(json.dumps(names))
        split = {part: [classes[row] for row in rows] for part, rows in meta["split"].items()}
        (domain / "split.json").write_text(json.dumps(split))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds fewshot/")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    convert(arguments.data / "fewshot", arguments.folder)
