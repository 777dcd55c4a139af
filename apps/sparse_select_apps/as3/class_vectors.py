"""The vectors by which base classes are compared with a target's."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import sparse_select as ss

from ..common.encoders import TextEncoder, image_encoder
from ..common.runtime import progress
from ..common.storage import Format, digest
from .episodes import reserved_counts
from .workspace import Workspace

_FORMAT = Format("AS3 class vector cache", 1)


class ClassVectors:
    """Embeds classes by name or, if `images` a class are given, by those images."""

    def __init__(self, workspace: Workspace, encoder: str, images: int) -> None:
        self._workspace, self._images = workspace, images
        self._encoder = (image_encoder if images else TextEncoder)(encoder, workspace.device)

    def centroids(self, name: str, classes: Sequence[int], is_target: bool = False) -> Tensor:
        vectors = self._vectors(name, classes)
        if not self._images:
            return vectors
        return torch.stack(
            [own.mean(0) for own in self._by_class(vectors, name, classes, is_target)]
        )

    def clusters(self, name: str, classes: Sequence[int]) -> tuple[Tensor, np.ndarray]:
        """The centres and sizes of as many clusters as classes, found without the labels."""
        vectors = torch.cat(self._by_class(self._vectors(name, classes), name, classes, True))
        labels = ss.select(ss.Points(vectors.numpy()), len(classes)).labels
        found, sizes = np.unique(labels, return_counts=True)
        return torch.stack([vectors[labels == label].mean(0) for label in found]), sizes

    def _by_class(
        self, vectors: Tensor, name: str, classes: Sequence[int], is_target: bool
    ) -> list[Tensor]:
        """A target's class gives only the images that its episodes leave out."""
        counts = self._workspace.domain(name).counts[list(classes)]
        sizes = np.minimum(counts, self._images)
        used = reserved_counts(counts, self._images) if is_target else sizes
        return [own[:n] for own, n in zip(vectors.split(sizes.tolist()), used, strict=True)]

    def _vectors(self, name: str, classes: Sequence[int]) -> Tensor:
        workspace, encoder = self._workspace, self._encoder
        domain = workspace.domain(name)
        names = [domain.class_names[index] for index in classes]
        content = (domain.fingerprint, classes, self._images) if self._images else names
        key = digest(encoder.identity.fingerprint, content)
        path = workspace.work / "cache" / name / "classes" / f"{key}.safetensors"
        if path.exists():
            return _FORMAT.read_tensors(path)[0]["vectors"]
        if isinstance(encoder, TextEncoder):
            vectors = encoder.encode(names)
        else:
            shown = progress(classes, f"centroids of {name}", workspace.verbose, unit="class")
            vectors = functional.normalize(encoder.encode(domain.images(shown, self._images)))
        _FORMAT.write_tensors(path, {"vectors": vectors}, {})
        return vectors


def centred_costs(base: Tensor, targets: Tensor) -> np.ndarray:
    """Minus the cosines, about the base classes' mean. Uncentred, a few hubs are nearest to all."""
    centre = base.mean(0)
    cosines = functional.normalize(base - centre) @ functional.normalize(targets - centre).T
    return -cosines.double().numpy()
