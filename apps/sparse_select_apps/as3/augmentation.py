"""The paper's augmentation, for a whole batch at once and on its device."""

import numpy as np
import torch
from torch import Tensor

PADDING_SHARE = 8 / 84
SATURATION, CONTRAST, HUE = 0.2, 0.2, 0.03

# Hue turns, and saturation scales, the chroma plane of YIQ.
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.5959, -0.2746, -0.3213], [0.2115, -0.5227, 0.3112]])
_FROM_YIQ = np.linalg.inv(_TO_YIQ)


def augmented(pixels: Tensor, random: np.random.Generator) -> Tensor:
    """From bytes, images x size x size x 3, to a network's input in [-1, 1]."""
    count, size = pixels.shape[:2]
    padding = round(PADDING_SHARE * size)
    reflected = np.pad(np.arange(size), padding, mode="reflect")
    windows = reflected[random.integers(2 * padding + 1, size=(2, count, 1)) + np.arange(size)]
    rows, columns = torch.from_numpy(windows).to(pixels.device)
    places = (size * rows[:, :, None] + columns[:, None, :]).view(count, -1, 1)
    crops = pixels.view(count, -1, 3).gather(1, places.expand(-1, -1, 3)).float()

    saturation, contrast, hue = random.uniform(-1, 1, (3, count))
    chroma = (1 + SATURATION * saturation) * np.exp(2j * np.pi * HUE * hue)
    mixes = np.zeros((count, 3, 3))
    mixes[:, 0, 0], mixes[:, 1, 1], mixes[:, 2, 2] = 1, chroma.real, chroma.real
    mixes[:, 1, 2], mixes[:, 2, 1] = -chroma.imag, chroma.imag
    colours = torch.from_numpy(_FROM_YIQ @ mixes @ _TO_YIQ / 127.5).to(crops).mT
    gains = torch.from_numpy(1 + CONTRAST * contrast).to(crops).view(-1, 1, 1)
    means = crops.new_full((count, 1, size * size), size**-2) @ crops
    images = torch.baddbmm((1 - gains) * means @ colours - 1, crops, gains * colours)
    return images.clamp_(-1, 1).view(count, size, size, 3).permute(0, 3, 1, 2)
