"""The stage that gives a selection its base learners."""

from dataclasses import replace

from ..common.checkpoints import SECONDS_BETWEEN_SAVES
from .class_selection import all_classes
from .processes import Processes
from .schedule import Schedule, Training
from .selections import ALL, ClassSelection, load_selection
from .trainer import learner_path, train_learner
from .workspace import Workspace


def train(
    workspace: Workspace,
    selection: ClassSelection | str = ALL,
    settings: Training | None = None,
    *,
    save_every: float = SECONDS_BETWEEN_SAVES,
) -> ClassSelection:
    """Train a learner for each domain that `selection` keeps, and return it with them.

    Finished learners are skipped, and an interrupted one continues from its checkpoint, which is
    saved every `save_every` seconds. Under `torchrun`, every process must call this.
    """
    processes, settings = Processes(workspace.device), settings or Training()
    with processes.leader_first():
        if selection == ALL:
            selection = all_classes(workspace)
        elif isinstance(selection, str):
            selection = load_selection(workspace.work, selection)
        assert isinstance(selection, ClassSelection)
        jobs = [
            (name, classes, _schedule(workspace, name, classes, settings))
            for name, classes in kept_classes(workspace, selection).items()
        ]
        paths = [learner_path(workspace, *job) for job in jobs]
    for job, path in zip(jobs, paths, strict=True):
        if not processes.from_leader(path.exists):
            train_learner(workspace, *job, path, processes, save_every)
    files = {job[0]: path.name for job, path in zip(jobs, paths, strict=True)}
    trained = replace(selection, learners=files)
    processes.from_leader(lambda: trained.save(workspace.work))
    return trained


def _schedule(workspace: Workspace, name: str, classes: list[int], settings: Training) -> Schedule:
    """That of `settings`, unless only a run under version 1's defaults has begun."""
    schedules = [own.for_domain(name) for own in (settings, settings.before_new_defaults())]
    for schedule in schedules:
        path = learner_path(workspace, name, classes, schedule)
        if path.exists() or path.with_suffix(".checkpoint").exists():
            return schedule
    return schedules[0]


def kept_classes(workspace: Workspace, selection: ClassSelection) -> dict[str, list[int]]:
    if not selection.kept:
        raise ValueError(
            f"the selection {selection.name} keeps no domain: a learner needs more than 5 classes, "
            "and more than a tenth of its domain's"
        )
    kept = {}
    for name, labels in selection.kept.items():
        classes = workspace.domain(name).classes
        number = {classes[index]: index for index in workspace.classes(name, "train")}
        if gone := set(labels) - number.keys():
            raise ValueError(
                f"the selection {selection.name} has {name}/{min(gone)}, which is no longer a "
                "training class; select again"
            )
        kept[name] = sorted(number[label] for label in labels)
    return kept
