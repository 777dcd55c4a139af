"""Small made-up inputs for the apps."""

import io
import json

import numpy as np
from PIL import Image

from sparse_select_apps import as3, epgn
from sparse_select_apps.as3.domains import Domain

TINY = as3.Training(
    width=2, image_size=16, steps=8, restart_every=4, batch_size=8, validation_episodes=4
)
TINY_OPTIONS = (
    "--width 2 --image-size 16 --steps 8 --restart-every 4 --batch-size 8 --validation-episodes 4"
)
QUICK = {"episodes": 4, "steps": 10, "hidden": 32, "batch_size": 32, "learning_rate": 0.01}


def pictures(seed, count):
    """Noisy copies of one pattern."""
    random = np.random.default_rng(seed)
    pattern = random.integers(40, 216, (4, 4, 3)).repeat(4, 0).repeat(4, 1)
    noise = random.integers(-30, 31, (count, 16, 16, 3))
    return [Image.fromarray(pixels) for pixels in (pattern + noise).astype(np.uint8)]


def write_classes(folder, names, count=6, seed=0):
    for index, name in enumerate(names):
        (folder / name).mkdir(parents=True)
        for number, image in enumerate(pictures(1000 * seed + index, count)):
            image.save(folder / name / f"{number}.png")
    return folder


def numbered(count, prefix="c"):
    return [f"{prefix}{number:02}" for number in range(count)]


def write_records(folder, spec, classes, count=6, seed=0):
    from tfrecord.writer import TFRecordWriter

    folder.mkdir(parents=True)
    for index in range(classes):
        writer = TFRecordWriter(str(folder / f"{index}.tfrecords"))
        for image in pictures(1000 * seed + index, count):
            image.save(content := io.BytesIO(), "PNG")
            writer.write({"image": (content.getvalue(), "byte"), "label": (index, "int")})
        writer.close()
    (folder / "dataset_spec.json").write_text(json.dumps(spec | {"path": "/stale"}))


def counted_domain(counts, **fields):
    """A domain with no images behind it."""
    names = numbered(len(counts))
    return Domain("counted", names, names, list(counts), [], None, **fields)


def zero_shot_fields(classes=16, images=12, seed=0):
    """Signed features that are linear in signed attributes. The last 4 classes are unseen."""
    random = np.random.default_rng(seed)
    attributes = random.normal(size=(classes, 5))
    attributes /= np.linalg.norm(attributes, axis=1, keepdims=True)
    labels, rows = np.arange(classes).repeat(images), np.arange(classes * images)
    features = attributes[labels] @ random.normal(size=(5, 20))
    is_unseen = labels >= classes - 4
    return {
        "features": features + 0.1 * random.normal(size=features.shape),
        "labels": labels,
        "attributes": attributes,
        "trainval": rows[~is_unseen & (rows % 4 > 0)],
        "test_seen": rows[~is_unseen & (rows % 4 == 0)],
        "test_unseen": rows[is_unseen],
    }


def zero_shot_data(**changes):
    return epgn.Dataset(**zero_shot_fields() | changes)
