"""The stage that scores each method and selection on the same episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from torch import Tensor

from ..common.runtime import progress
from ..common.settings import Settings, listed, setting
from ..common.storage import Format, digest
from .adaptation import adapted_scores
from .class_selection import classes_to_test
from .episodes import Episode, Episodes, Sampler
from .learners import Learner, Pretrained, Trained, cached_features, trained_learners
from .prototypes import Support, accuracy, gated, rows_of
from .report import Outcome, Report
from .selections import ALL, ClassSelection, load_selection, selection_names
from .sur import sur_gates
from .training import kept_classes
from .urt import URT, trained_urt
from .weighting import Weighting, learner_weights
from .workspace import Workspace

_WEIGHTINGS = ("single", "sur", "urt", "equal", "as3")
METHODS = tuple(name + end for end in ("", "+url", "+whiten") for name in _WEIGHTINGS)
_USUAL_METHODS = (
    "sur",
    "urt",
    "equal",
    "as3",
    "as3+url",
    "sur+whiten",
    "equal+whiten",
    "as3+whiten",
)
_FORMAT = Format("AS3 result cache", 1)
Scorer = Callable[[int, Support, list[Tensor]], Tensor]  # From an episode's number and features.


@dataclass(frozen=True, kw_only=True)
class Evaluation(Settings):
    method: tuple[str, ...] = setting(
        _USUAL_METHODS, "A method to score; repeatable.", choices=METHODS
    )
    pretrained: tuple[str, ...] = setting((), "An image model to add as a learner; repeatable.")
    split: str = setting("test", "The targets' classes. Tune on val.", choices=["test", "val"])
    urt_episodes: int = setting(10_000, "Episodes that train URT.", least=1)
    weight_power: float = setting(
        1.0, "Raises SUR's, URT's and AS3's weights to this power: 0 makes them equal."
    )


@dataclass(frozen=True)
class _Trial:
    """One selection's learners, on one target's episodes."""

    workspace: Workspace
    selection: ClassSelection | None
    learners: Sequence[Learner]
    target: str
    classes: list[int]
    episodes: list[Episode]
    episodes_key: str
    settings: Evaluation
    weighting: Weighting

    @cached_property
    def tables(self) -> list[Tensor]:
        arguments = self.target, self.classes
        return [cached_features(self.workspace, learner, *arguments) for learner in self.learners]

    @cached_property
    def weights(self) -> np.ndarray:
        supports = (Support.of_episode(self.tables, episode) for episode in self.episodes)
        return learner_weights(supports, self.weighting)

    @cached_property
    def gates(self) -> list[Tensor]:
        return [sur_gates(Support.of_episode(self.tables, episode)) for episode in self.episodes]

    def outcome(self, method: str) -> Outcome:
        selects, workspace = method.startswith("as3"), self.workspace
        own = self.weighting.stored() if selects else "urt" in method and self.settings.urt_episodes
        keys = [learner.key for learner in self.learners]
        key = digest(self.episodes_key, keys, method, own, self.settings.weight_power)
        path = workspace.work / "cache" / self.target / "results" / f"{key}.json"
        if not path.exists():
            accuracies = max(
                (self._accuracies(method, one) for one in self._scorers(method)), key=sum
            )
            weights = self.weights.mean(0).tolist() if selects else []
            _FORMAT.write_json(path, {"accuracies": accuracies, "weights": weights})
        stored, selection = _FORMAT.read_json(path), self.selection
        return Outcome(
            target=self.target,
            selection=selection.name if selection else "pretrained",
            by=selection.by if selection else "pretrained",
            tau=selection.tau if selection else 0,
            method=method,
            accuracies=np.array(stored["accuracies"]),
            chance=float(np.mean([1 / episode.classes.size for episode in self.episodes])),
            weights={k.name: w for k, w in zip(self.learners, stored["weights"], strict=False)},
        )

    def _accuracies(self, method: str, score: Scorer) -> list[float]:
        accuracies = []
        shown = progress(self.episodes, f"{method} on {self.target}", self.workspace.verbose)
        for number, episode in enumerate(shown):
            support = Support.of_episode(self.tables, episode)
            scores = score(number, support, rows_of(self.tables, episode.query))
            accuracies.append(accuracy(scores, episode))
        return accuracies

    def _scorers(self, method: str) -> list[Scorer]:
        """One, but for "single": it has one for each learner, and the best in hindsight counts."""
        name, _, adaptation = method.partition("+")
        adapted, power = partial(adapted_scores, adaptation or "none"), self.settings.weight_power
        layer = self._urt() if name == "urt" else None

        def joined(support: Support, shots: Tensor, queries: Tensor) -> Tensor:
            return adapted(support._replace(features=[shots]), np.ones(1), [queries])

        def single(place: int, _: int, support: Support, queries: list[Tensor]) -> Tensor:
            return joined(support, support.features[place], queries[place])

        def score(number: int, support: Support, queries: list[Tensor]) -> Tensor:
            if layer:
                return joined(support, *layer.mixed(support, queries, power))
            if name == "equal":
                return adapted(support, np.ones(len(queries)), queries)
            weights = (
                self.gates[number].numpy() if name == "sur" else self.weights[number]
            ) ** power
            if method == "sur":  # Its one cosine spans the gated features.
                return joined(
                    support, *(gated(own, weights.tolist()) for own in (support.features, queries))
                )
            return adapted(support, weights, queries)

        places = range(len(self.learners))
        return [partial(single, place) for place in places] if name == "single" else [score]

    def _urt(self) -> URT:
        assert self.selection
        base = kept_classes(self.workspace, self.selection)
        size, steps = max(table.shape[1] for table in self.tables), self.settings.urt_episodes
        return trained_urt(self.workspace, self.learners, base, size, steps)


def evaluate(
    workspace: Workspace,
    targets: Sequence[str] | str = (),
    selections: Sequence[str] | str = (),
    settings: Evaluation | None = None,
    episodes: Episodes | None = None,
    weighting: Weighting | None = None,
) -> Report:
    """Score each target with each selection that was made for it, or for every target.

    By default the targets are all domains, and the selections all that have been trained. With
    none, pretrained learners are scored alone. Finished scores are read from the work folder.
    """
    settings, episodes = settings or Evaluation(), episodes or Episodes()
    weighting, split = weighting or Weighting(), settings.split
    candidates = _trained_selections(workspace, listed(selections), settings)
    pretrained = [Pretrained(name, workspace.device) for name in settings.pretrained]
    trained = {
        one.name: trained_learners(workspace.work, one, workspace.device) for one in candidates
    }
    trials = []
    for target in listed(targets) or workspace.classes_in(split):
        domain, classes = workspace.domain(target), classes_to_test(workspace, target, split)
        fitting = [
            one for one in candidates if (one.target, one.split) in ((target, split), (None, None))
        ]
        if candidates and not fitting:
            if targets:
                raise ValueError(f"no trained selection serves the {split} classes of {target}")
            continue
        reserved = max((one.reserved for one in fitting), default=0)
        drawn = Sampler(domain, classes, episodes, reserved).draw(workspace.seed)
        key = digest(domain.fingerprint, classes, episodes.stored(), reserved, workspace.seed)
        shared = target, classes, drawn, key, settings, weighting
        for selection in fitting:
            own = trained[selection.name]
            _check_unseen(own, target, [domain.classes[index] for index in classes])
            trials.append(_Trial(workspace, selection, [*own, *pretrained], *shared))
        if not fitting:
            trials.append(_Trial(workspace, None, pretrained, *shared))
    outcomes: list[Outcome] = []
    while trials:
        trial = trials.pop(0)  # Which frees the features of the one before.
        outcomes += map(trial.outcome, _methods(trial))
    if not outcomes:
        raise ValueError(f"no domain has {split} classes that these selections and methods serve")
    return Report(outcomes)


def _methods(trial: _Trial) -> list[str]:
    """URT needs base classes, and the random baseline is defined for AS3 alone."""
    asked = [method for method in METHODS if method in trial.settings.method]
    if trial.selection is None:
        return [method for method in asked if not method.startswith("urt")]
    if trial.selection.by == "random":
        return [method for method in asked if method.startswith("as3")] or asked
    return asked


def _trained_selections(
    workspace: Workspace, names: list[str], settings: Evaluation
) -> list[ClassSelection]:
    loaded = [
        load_selection(workspace.work, one) for one in names or selection_names(workspace.work)
    ]
    usable = loaded if names else [selection for selection in loaded if selection.learners]
    if not usable and not settings.pretrained:
        raise ValueError(
            f"{workspace.work} has no trained learners; train first, or name a pretrained model"
        )
    return sorted(usable, key=lambda one: (one.name != ALL, -one.tau, one.by == "random"))


def _check_unseen(learners: Sequence[Trained], target: str, classes: list[str]) -> None:
    for learner in learners:
        if learner.name == target and (shared := learner.classes.intersection(classes)):
            raise ValueError(
                f"a learner was trained on {target}/{min(shared)}, which the split now holds out; "
                "select and train again"
            )
