"""Image features, class vectors and their split."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..common.encoders import Identity
from ..common.runtime import stream

_VALIDATION_SHARE = 0.25
_HELD_BACK_EVERY = 5
_DWARFING = 8


class Labelled(NamedTuple):
    """Images of some classes, and nothing else. `labels` are rows of `attributes`."""

    features: np.ndarray
    labels: np.ndarray
    attributes: np.ndarray


def finite_matrix(value: Any, name: str) -> np.ndarray:
    matrix = np.asarray(value)
    if matrix.dtype.kind not in "biuf" or matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"{name} must be a matrix of numbers, not {matrix.dtype} {matrix.shape}")
    with np.errstate(over="ignore"):
        matrix = np.ascontiguousarray(matrix, np.float32)
    if not (finite := np.isfinite(matrix).all(axis=1)).all():
        raise ValueError(f"row {finite.argmin()} of {name} is not finite")
    return matrix


def unit_attributes(value: Any) -> np.ndarray:
    attributes = finite_matrix(value, "attributes").astype(float)
    lengths = np.linalg.norm(attributes, axis=1, keepdims=True)
    if not lengths.all():
        raise ValueError(
            f"row {lengths.argmin()} of attributes is all zero, so it describes nothing"
        )
    return (attributes / lengths).astype(np.float32)


def unit_scales(attributes: np.ndarray) -> np.ndarray:
    """1 for each column, but for those whose values dwarf the usual column's, such as kilograms."""
    sizes = np.abs(attributes.astype(float)).max(axis=0, initial=0)
    if not sizes.any():
        return np.ones(sizes.size)
    usual = np.quantile(sizes[sizes > 0], 0.5, method="lower")
    usual = min(usual, 1) if (sizes == 1).any() else usual  # Columns of 0 and 1 set the unit.
    return np.where(sizes > _DWARFING * usual, sizes / usual, 1)


def _indices(value: Any, name: str, limit: int, things: str) -> np.ndarray:
    indices = np.asarray(value)
    if indices.dtype.kind not in "iuf" or sum(side > 1 for side in indices.shape) > 1:
        raise ValueError(f"{name} must be a list of indices, not {indices.dtype} {indices.shape}")
    indices = indices.ravel()
    if (bad := (indices != indices.round()) | (indices < 0) | (indices >= limit)).any():
        raise ValueError(
            f"{name} has {indices[bad][0]} (counted from 0), but there are {limit} {things}"
        )
    return indices.astype(np.int64)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features (images x dimensions), a label an image, and attributes (classes x dimensions).

    `trainval`, `test_seen` and `test_unseen` list images. The classes of `trainval` are the seen
    ones. `val` lists the images of those that stand in for unseen classes when settings are tuned.
    Rows of `attributes` are scaled to unit length. `attribute_scales` keep what that would hide:
    how many times too large each column's unit is. By default they are estimated.
    """

    features: np.ndarray
    labels: np.ndarray
    attributes: np.ndarray
    trainval: Any = None  # By default, every image that is not a test image.
    test_seen: Any = ()
    test_unseen: Any = ()
    val: Any = ()
    class_names: Any = None
    attribute_names: Any = None
    encoder: Identity | None = None
    text_encoder: Identity | None = None
    attribute_scales: Any = None

    def __post_init__(self) -> None:
        features = finite_matrix(self.features, "features")
        attributes = unit_attributes(self.attributes)
        labels = _indices(self.labels, "labels", len(attributes), "rows of attributes")
        if len(labels) != len(features):
            raise ValueError(f"there are {len(labels)} labels, but features is {features.shape}")
        fields: dict[str, Any] = {"features": features, "attributes": attributes, "labels": labels}
        for name in ("test_seen", "test_unseen", "val", "trainval"):
            given = getattr(self, name)
            if given is None:
                tested = np.union1d(fields["test_seen"], fields["test_unseen"])
                given = np.setdiff1d(np.arange(len(labels)), tested)
            fields[name] = np.unique(_indices(given, name, len(labels), "images"))
        fields["val"] = np.intersect1d(fields["val"], fields["trainval"])
        names = range(len(attributes)) if self.class_names is None else self.class_names
        fields["class_names"] = _names(names, "class_names", len(attributes), "rows")
        if self.attribute_names is not None:
            width = attributes.shape[1]
            fields["attribute_names"] = _names(
                self.attribute_names, "attribute_names", width, "columns"
            )
        scales = self.attribute_scales
        if scales is None:
            scales = unit_scales(np.asarray(self.attributes)[np.unique(labels[fields["trainval"]])])
        fields["attribute_scales"] = scales = np.asarray(scales, np.float32)
        if scales.shape != attributes.shape[1:] or not ((scales > 0) & (scales < np.inf)).all():
            raise ValueError("attribute_scales must have a positive number for each attribute")
        for name, value in fields.items():
            object.__setattr__(self, name, value)
        self._check_split()

    def _check_split(self) -> None:
        for name in ("test_seen", "test_unseen"):
            if (shared := np.intersect1d(self.trainval, getattr(self, name))).size:
                raise ValueError(f"trainval and {name} overlap: both have image {shared[0]}")
        if self.seen.size < 2:
            raise ValueError(f"trainval needs at least 2 classes, but has {self.seen.size}")
        if (shared := np.intersect1d(self.seen, self.unseen)).size:
            name = self.class_names[shared[0]]
            raise ValueError(f"trainval and test_unseen overlap: both have the class {name!r}")
        if (strangers := np.setdiff1d(self.labels[self.test_seen], self.seen)).size:
            name = self.class_names[strangers[0]]
            raise ValueError(f"test_seen has the class {name!r}, which trainval does not")

    @property
    def seen(self) -> np.ndarray:
        return np.unique(self.labels[self.trainval])

    @property
    def unseen(self) -> np.ndarray:
        return np.unique(self.labels[self.test_unseen])

    def training(self) -> Labelled:
        """All that training may see."""
        classes, labels = np.unique(self.labels[self.trainval], return_inverse=True)
        return Labelled(self.features[self.trainval], labels, self.attributes[classes])

    def validation_classes(self, seed: int = 0) -> np.ndarray:
        """Those of `val`, or else a random quarter of the seen classes."""
        classes, seen = np.unique(self.labels[self.val]), self.seen
        if seen.size < 4:
            raise ValueError(
                f"calibration holds out seen classes, and needs at least 4, not {seen.size}"
            )
        if 0 < classes.size <= seen.size - 2:
            return classes
        count = max(2, round(_VALIDATION_SHARE * seen.size))
        return np.sort(stream("validation", seed).choice(seen, count, replace=False))

    def validation(self, seed: int = 0) -> "Dataset":
        """The same task within `trainval`, for tuning.

        The validation classes are its unseen ones, and every fifth other image is a seen test.
        """
        features, labels, attributes = self.training()
        unseen = np.isin(self.seen[labels], self.validation_classes(seed))
        others = np.flatnonzero(~unseen)
        others = others[labels[others].argsort(kind="stable")]
        held_back = others[::_HELD_BACK_EVERY]
        held_back = held_back[np.bincount(labels)[labels[held_back]] > 1]
        return Dataset(
            features, labels, attributes, None, held_back, np.flatnonzero(unseen),
            class_names=[self.class_names[index] for index in self.seen],
            attribute_names=self.attribute_names,
            encoder=self.encoder, text_encoder=self.text_encoder,
            attribute_scales=self.attribute_scales,
        )  # fmt: skip

    def __repr__(self) -> str:
        return (
            f"Dataset({len(self.labels)} images x {self.features.shape[1]} features, "
            f"{self.seen.size} seen and {self.unseen.size} unseen classes)"
        )


def _names(given: Any, name: str, count: int, things: str) -> list[str]:
    names = [str(one) for one in given]
    if len(names) != count:
        raise ValueError(f"there are {len(names)} {name}, but attributes has {count} {things}")
    return names
