"""The paper's backbone and its training head."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_INFERENCE_PIXELS = 2**17  # A batch whose activations stay in a CPU's cache.


def _normed_convolution(inputs: int, outputs: int, side: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, side, stride, padding=side // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return [convolution, nn.BatchNorm2d(outputs)]


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            *_normed_convolution(inputs, outputs, 3, stride),
            nn.ReLU(inplace=True),
            *_normed_convolution(outputs, outputs, 3, 1),
        )
        projection = _normed_convolution(inputs, outputs, 1, stride) if stride > 1 else []
        self.shortcut = nn.Sequential(*projection)

    def forward(self, images: Tensor) -> Tensor:
        return self.residual(images).add_(self.shortcut(images)).relu_()


class Backbone(nn.Module):
    """ResNet-18 with a 5 x 5 stem of stride 2 and no max-pool. It gives 8 x `width` features."""

    def __init__(self, width: int) -> None:
        super().__init__()
        layers = [*_normed_convolution(3, width, 5, 2), nn.ReLU(inplace=True)]
        layers += [_Block(width, width, 1), _Block(width, width, 1)]
        for inputs in (width, 2 * width, 4 * width):
            layers += [_Block(inputs, 2 * inputs, 2), _Block(2 * inputs, 2 * inputs, 1)]
        self.layers = nn.Sequential(*layers)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images).mean((2, 3))

    @torch.no_grad()
    def embed(self, pixels: np.ndarray, rows: np.ndarray) -> Tensor:
        """Unit features of `pixels[rows]`, on the CPU."""
        was_training, device = self.training, next(self.parameters()).device
        self.eval()
        batch = max(16 if device.type == "cpu" else 512, _INFERENCE_PIXELS // pixels.shape[1] ** 2)
        parts = []
        for start in range(0, len(rows), batch):
            images = torch.from_numpy(pixels[rows[start : start + batch]]).to(device)
            parts.append(self(images.permute(0, 3, 1, 2) / 127.5 - 1).cpu())
        self.train(was_training)
        return functional.normalize(torch.cat(parts))


class CosineClassifier(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.backbone = Backbone(width)
        self.directions = nn.Parameter(torch.randn(classes, 8 * width) * (2 / classes) ** 0.5)
        self.scale = nn.Parameter(torch.tensor(10.0))

    def forward(self, images: Tensor) -> Tensor:
        features = self.backbone(images).float()
        with torch.autocast(images.device.type, enabled=False):
            cosines = functional.normalize(features) @ functional.normalize(self.directions).T
        return self.scale * cosines
