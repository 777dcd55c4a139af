"""Problem (1): the base classes that best represent a target's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

import sparse_select as ss

from ..common.runtime import stream
from ..common.settings import Settings, setting
from ..common.storage import digest
from .class_vectors import ClassVectors, centred_costs
from .episodes import Episodes, Sampler
from .selections import ALL, ClassSelection, fewest_kept, load_selection, selection_path
from .workspace import Workspace

TEXT_ENCODER, IMAGE_ENCODER = "google-bert/bert-base-uncased", "microsoft/resnet-50"
_RANDOM_SHARE = 0.6  # Chosen on validation classes.


@dataclass(frozen=True, kw_only=True)
class Selecting(Settings):
    VERSION_1 = "by encoder coverage centroid_images"

    by: str = setting(
        "names",
        "What stands for a class.",
        choices=["names", "centroids", "pseudo-centroids", "random"],
    )
    encoder: str | None = setting(
        None, f"A model's name or folder.  [default: {TEXT_ENCODER}, or {IMAGE_ENCODER}]"
    )
    coverage: int | None = setting(
        None,
        "Base classes for each target class: 1 is the paper's model, and tau its released "
        "ranking.  [default: the least at which the budget binds]",
        least=1,
    )
    centroid_images: int = setting(5, "Images a class behind its centroid.", least=1)
    keep_domains: bool = setting(
        True, "By names, first give each domain a share of random classes.", was=False
    )


def all_classes(workspace: Workspace) -> ClassSelection:
    """The selection "all", of every training class."""
    pool = _pool(workspace)
    return _finished(workspace, ALL, digest(pool)) or _saved(
        workspace, np.arange(len(pool)), name=ALL, by=ALL, request=digest(pool)
    )


def select(
    workspace: Workspace,
    target: str | None,
    tau: int,
    settings: Selecting | None = None,
    *,
    split: str = "test",
    name: str | None = None,
) -> ClassSelection:
    """Choose exactly `tau` training classes for the `split` classes of `target`, and save them.

    A random selection serves every target, so it needs none.
    """
    settings, pool = settings or Selecting(), _pool(workspace)
    if not 1 <= tau <= len(pool):
        raise ValueError(f"tau must be from 1 to the {len(pool)} training classes, not {tau}")
    if name == ALL:
        raise ValueError(f"the name {ALL!r} is taken by the selection of every class")
    if settings.by == "random":
        name, request = name or f"random-{tau}", digest(pool, tau, workspace.seed)
        rows = stream("classes", workspace.seed).permutation(len(pool))[:tau]
        return _finished(workspace, name, request) or _saved(
            workspace, rows, name=name, by="random", request=request
        )
    if target is None:
        raise ValueError(f"a selection by {settings.by} needs a target")
    classes, reserved = classes_to_test(workspace, target, split), _reserved(settings)
    frequencies = Sampler(workspace.domain(target), classes, Episodes(), reserved).frequencies()
    name = name or f"{target}-{tau}-{settings.by}" + ("" if split == "test" else f"-{split}")
    domains = map(workspace.domain, [target, *workspace.classes_in("train")])
    content = [domain.fingerprint if reserved else domain.class_names for domain in domains]
    settings = settings if settings.by == "names" else replace(settings, keep_domains=False)
    request, earlier = (
        digest(pool, tau, target, classes, own.stored(), content)
        for own in (settings, settings.before_new_defaults())
    )
    if finished := _finished(workspace, name, request, earlier):
        return finished
    if settings.coverage and settings.coverage > tau:
        raise ValueError(f"coverage must be at most tau, {tau}, not {settings.coverage}")
    costs, weights = class_costs(workspace, target, classes, settings)
    weights = frequencies if weights is None else weights
    fixed = least_classes(workspace, tau) if settings.keep_domains else np.zeros(len(pool), bool)
    free, left = np.flatnonzero(~fixed), tau - int(fixed.sum())
    coverage = min(settings.coverage or default_coverage(costs[free][:, weights > 0], left), left)
    chosen, gap = representatives(costs[free], weights, left, coverage)
    rows = np.append(np.flatnonzero(fixed), free[chosen])
    return _saved(
        workspace, rows, name=name, by=settings.by, request=request,
        target=target, split=split, coverage=coverage, gap=gap, reserved=reserved,
    )  # fmt: skip


def least_classes(workspace: Workspace, tau: int) -> np.ndarray:
    """A mask of random classes that gives each domain a learner, and most of its share of `tau`.

    A name can say nothing of how a class looks, as "seven" does not. With a fair learner for every
    domain, the weights of each episode can make up for that. If half of `tau` is too little for a
    learner in each, the small domains come first.
    """
    base, room = workspace.classes_in("train"), tau // 2
    masks = {name: np.zeros(len(classes), bool) for name, classes in base.items()}
    share = _RANDOM_SHARE * tau / sum(map(len, base.values()))
    counts = {}
    for name, mask in sorted(masks.items(), key=lambda item: item[1].size):
        if (count := fewest_kept(mask.size)) <= min(room, mask.size):
            counts[name], room = count, room - count
    room += tau - tau // 2 - 1  # The names choose at least one class.
    for name, count in counts.items():
        more = min(max(round(share * masks[name].size) - count, 0), room)
        order = stream("least", workspace.seed, name).permutation(masks[name].size)
        room -= more
        masks[name][order[: count + more]] = True
    return np.concatenate(list(masks.values()))


def classes_to_test(workspace: Workspace, target: str, split: str) -> list[int]:
    if split not in ("val", "test"):
        raise ValueError(f"split must be val or test, not {split!r}")
    if not (classes := workspace.classes(target, split)):
        raise ValueError(f"the domain {target} has no {split} classes")
    return classes


def _reserved(settings: Selecting) -> int:
    return 0 if settings.by == "names" else settings.centroid_images


def class_costs(
    workspace: Workspace, target: str, classes: list[int], settings: Selecting
) -> tuple[np.ndarray, np.ndarray | None]:
    """Base classes x target classes or clusters, and the sizes of any clusters."""
    images = _reserved(settings)
    encoder = settings.encoder or (IMAGE_ENCODER if images else TEXT_ENCODER)
    vectors = ClassVectors(workspace, encoder, images)
    base = torch.cat([vectors.centroids(*own) for own in workspace.classes_in("train").items()])
    if settings.by == "pseudo-centroids":
        centres, sizes = vectors.clusters(target, classes)
        return centred_costs(base, centres), sizes
    return centred_costs(base, vectors.centroids(target, classes, is_target=True)), None


def _first_wanted(costs: np.ndarray) -> np.ndarray:
    """For each row, the least coverage at which some target wants it."""
    return costs.argsort(axis=0, kind="stable").argsort(axis=0).min(axis=1) + 1


def default_coverage(costs: np.ndarray, tau: int) -> int:
    """The least at which the targets want more than `tau` rows, so that the budget binds."""
    return min(int(np.sort(_first_wanted(costs))[min(tau, len(costs) - 1)]), tau)


def representatives(
    costs: np.ndarray, weights: np.ndarray, tau: int, coverage: int
) -> tuple[np.ndarray, float]:
    """`tau` rows, and their proven gap."""
    wanted = _first_wanted(costs[:, weights > 0]) <= coverage
    if wanted.sum() <= tau:  # The budget does not bind, so the sums rank the rows left over.
        return np.lexsort((costs @ weights, ~wanted))[:tau], 0.0
    chosen = ss.select(costs, tau, weights=weights, coverage=coverage)
    return chosen.indices, chosen.gap


def _pool(workspace: Workspace) -> list[tuple[str, str]]:
    """The domain and folder of every training class."""
    base = workspace.classes_in("train")
    if not base:
        raise ValueError(
            f"no domain in {workspace.data} has training classes; without a split.json, a domain "
            "needs at least 16 classes to be split"
        )
    return [(name, workspace.domain(name).classes[index]) for name in base for index in base[name]]


def _finished(workspace: Workspace, name: str, *requests: str) -> ClassSelection | None:
    if selection_path(workspace.work, name).exists():
        stored = load_selection(workspace.work, name)
        if stored.request in requests:
            return stored
    return None


def _saved(workspace: Workspace, rows: np.ndarray, **fields: Any) -> ClassSelection:
    pool, base = _pool(workspace), workspace.classes_in("train")
    chosen: dict[str, list[str]] = {name: [] for name in base}
    for domain, label in (pool[row] for row in np.sort(rows)):
        chosen[domain].append(label)
    available = {name: len(classes) for name, classes in base.items()}
    selection = ClassSelection(chosen=chosen, available=available, **fields)
    if selection_path(workspace.work, selection.name).exists():
        stored = load_selection(workspace.work, selection.name)
        # Asked for in another way, the same classes keep their learners.
        if stored.chosen == chosen:
            selection = replace(selection, learners=stored.learners)
    selection.save(workspace.work)
    return selection
