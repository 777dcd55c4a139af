"""Every stage in turn."""

from collections.abc import Sequence
from dataclasses import replace

from ..common.checkpoints import SECONDS_BETWEEN_SAVES
from ..common.runtime import say
from ..common.settings import listed
from .class_selection import Selecting, all_classes, classes_to_test, select
from .episodes import Episodes, Sampler
from .evaluation import Evaluation, evaluate
from .processes import Processes
from .report import Report
from .schedule import Training
from .selections import ClassSelection
from .training import kept_classes, train
from .weighting import Weighting
from .workspace import Workspace


def run(
    workspace: Workspace,
    targets: Sequence[str] | str = (),
    taus: Sequence[int] = (),
    *,
    selecting: Selecting | None = None,
    training: Training | None = None,
    evaluation: Evaluation | None = None,
    episodes: Episodes | None = None,
    weighting: Weighting | None = None,
    baselines: bool = True,
    save_every: float = SECONDS_BETWEEN_SAVES,
) -> Report | None:
    """Select each of `taus` classes for each target, train on them, and evaluate.

    With `baselines`, or no `taus`, it also trains on all classes, and on as many random ones.
    Finished work is skipped. Under `torchrun` the first process gets the report, and others None.
    """
    processes, selecting = Processes(workspace.device), selecting or Selecting()
    evaluation, episodes = evaluation or Evaluation(), episodes or Episodes()
    split, selections = evaluation.split, list[ClassSelection]()
    with processes.leader_first():
        targets = listed(targets) or list(workspace.classes_in(split))
        if baselines or not taus:
            selections.append(all_classes(workspace))
        for tau in taus:
            selections += [select(workspace, one, tau, selecting, split=split) for one in targets]
            if baselines:
                random = select(workspace, None, tau, replace(selecting, by="random"))
                if random.kept:
                    selections.append(random)
                else:
                    say(f"{random.name} keeps no domain, so it is left out", workspace.verbose)
        # Faults in the data should show before hours of training, not after.
        reserved = max(selection.reserved for selection in selections)
        for target in targets:
            classes = classes_to_test(workspace, target, split)
            Sampler(workspace.domain(target), classes, episodes, reserved)
            workspace.pixels(target, (training or Training()).image_size)
        for selection in selections:
            kept_classes(workspace, selection)
    names = [train(workspace, one, training, save_every=save_every).name for one in selections]
    if not processes.leads:
        return None
    return evaluate(workspace, targets, names, evaluation, episodes, weighting)
