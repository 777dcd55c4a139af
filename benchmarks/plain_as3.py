"""The peers of AS3's speed: a plain training loop, and SUR as its paper writes it."""

import random

import numpy as np
import torch
from PIL import Image, ImageEnhance
from torch.nn import functional

from sparse_select_apps.as3 import augmentation
from sparse_select_apps.as3.network import CosineClassifier
from sparse_select_apps.as3.prototypes import centroid_cosines, gated
from sparse_select_apps.as3.sur import fitted_gates


def published_sur_gates(support):
    def cosines(gates):
        features = gated(support.features, gates)
        return centroid_cosines(features, support.members, features)

    return fitted_gates(support, cosines)


class AugmentedImages(torch.utils.data.Dataset):
    """Already decoded, like ours. Each is augmented through Pillow, as torchvision would."""

    def __init__(self, pixels, labels):
        self.pixels, self.labels = pixels, labels

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        size = self.pixels.shape[1]
        pad = round(augmentation.PADDING_SHARE * size)
        padded = np.pad(self.pixels[index], [(pad, pad), (pad, pad), (0, 0)], mode="reflect")
        top, left = random.randint(0, 2 * pad), random.randint(0, 2 * pad)
        image = Image.fromarray(padded[top : top + size, left : left + size])
        saturation, contrast, turn = (random.uniform(-1, 1) for _ in range(3))
        image = ImageEnhance.Color(image).enhance(1 + augmentation.SATURATION * saturation)
        image = ImageEnhance.Contrast(image).enhance(1 + augmentation.CONTRAST * contrast)
        hsv = np.array(image.convert("HSV"))
        hsv[:, :, 0] += round(255 * augmentation.HUE * turn) % 256
        image = Image.frombytes("HSV", image.size, hsv.tobytes()).convert("RGB")
        return torch.from_numpy(np.array(image)).permute(2, 0, 1) / 127.5 - 1, self.labels[index]


def plain_steps(pixels, labels, training):
    """Each `next` is one step."""
    model = CosineClassifier(training.width, int(labels.max()) + 1)
    optimizer = torch.optim.SGD(
        model.parameters(), training.learning_rate, 0.9, weight_decay=training.weight_decay
    )
    images = AugmentedImages(pixels, labels)
    loader = torch.utils.data.DataLoader(images, training.batch_size, shuffle=True, drop_last=True)
    while True:
        for batch, targets in loader:
            optimizer.zero_grad()
            functional.cross_entropy(model(batch), targets).backward()
            optimizer.step()
            yield
