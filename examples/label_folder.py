"""Label a whole folder of images, after labelling only 30 of them yourself.

The images are Alpaydin and Kaynak's handwritten digits, in scikit-learn. They are so simple that
their pixels serve as features. For photographs, leave `pretrained` out, to use the default
networks.
"""

import shutil
from pathlib import Path

from PIL import Image
from sklearn.datasets import load_digits

from sparse_select_apps import as3

digits, truth = load_digits(), {}
Path("digits").mkdir(exist_ok=True)
for number, (image, digit) in enumerate(zip(digits.images, digits.target, strict=True)):
    Image.fromarray((15 * image).astype("uint8")).save(f"digits/{number}.png")
    truth[f"{number}.png"] = str(digit)

picks = as3.pick("digits", 30, pretrained="pixels", cache=False)

# This is your part: sort the picks into a folder for each class.
for file in map(Path, picks.files):
    folder = Path("labelled_digits", truth[file.name])
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, folder)

labels = as3.predict("labelled_digits", "digits", pretrained="pixels", cache=False).to_frame()
labels.to_csv("labels.csv", index=False)
is_right = labels.label == [truth[Path(file).name] for file in labels.file]
print(f"{is_right.mean():.1%} of {len(labels)} labels are right")
