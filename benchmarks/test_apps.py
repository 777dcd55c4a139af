"""The apps' inner loops, beside plain versions. They take turns, as a machine's speed drifts."""

import itertools
import time
from dataclasses import replace

import numpy as np
import pytest
import torch

from sparse_select_apps import as3
from sparse_select_apps.as3 import trainer
from sparse_select_apps.as3.episodes import Sampler
from sparse_select_apps.as3.learners import cached_features, trained_learners
from sparse_select_apps.as3.processes import Processes
from sparse_select_apps.as3.prototypes import Support
from sparse_select_apps.as3.selections import load_selection
from sparse_select_apps.as3.sur import sur_gates
from sparse_select_apps.as3.weighting import learner_weights

from .plain_as3 import plain_steps, published_sur_gates
from .plain_epgn import SIZES, rival_steps

CPU = torch.device("cpu")


def median_seconds(methods, rounds):
    times = {name: [] for name in methods}
    for _ in range(rounds + 1):
        for name, method in methods.items():
            start = time.perf_counter()
            method()
            times[name].append(time.perf_counter() - start)
    return {name: np.median(own[1:]) for name, own in times.items()}


def listed(values, form):
    return ", ".join(f"{name} {value:{form}}" for name, value in values.items())


@pytest.mark.parametrize(("width", "size", "batch"), [(16, 32, 64), (8, 16, 32), (64, 84, 16)])
def test_as3_training(note, width, size, batch):
    pixels = np.random.default_rng(0).integers(256, size=(1024, size, size, 3), dtype=np.uint8)
    rows, training = np.arange(1024), as3.Training(width=width, image_size=size, batch_size=batch)

    def ours(mixed):
        schedule = replace(training, mixed_precision=mixed).for_domain("")
        stepper = trainer.Stepper(pixels, rows, rows % 64, schedule, Processes(CPU), 0)
        return map(stepper.step, itertools.count()).__next__

    methods = {"plain": plain_steps(pixels, rows % 64, training).__next__}
    methods |= {"float32": ours(False), "default": ours(True)}
    rates = {name: batch / own for name, own in median_seconds(methods, 320 // width).items()}
    with torch.profiler.profile() as profile:
        methods["float32"]()
    events = profile.key_averages()
    convolving = sum(event.self_cpu_time_total for event in events if "convolution" in event.key)
    note(
        f"AS3 training, width {width}, side {size}, batch {batch}, images a second: "
        f"{listed(rates, '.1f')}; "
        f"convolutions take {convolving / events.self_cpu_time_total:.0%} of float32"
    )


def test_as3_learner_selection(note, request):
    if not (work := request.config.getoption("--fewshot-work")):
        pytest.skip("needs --fewshot-work")
    workspace = as3.Workspace(work / "domains", work / "work0", device=CPU)
    learners = trained_learners(workspace.work, load_selection(workspace.work, "all"), CPU)
    torch.set_flush_denormal(True)  # SUR's closed gates would slow it with tiny numbers.
    request.addfinalizer(lambda: torch.set_flush_denormal(False))
    supports = []
    for name, classes in workspace.classes_in("test").items():
        tables = [cached_features(workspace, learner, name, classes) for learner in learners]
        episodes = Sampler(workspace.domain(name), classes, as3.Episodes(episodes=10)).draw(0)
        supports += [Support.of_episode(tables, episode) for episode in episodes]
    methods = {
        "SUR as published": lambda: [*map(published_sur_gates, supports)],
        "our SUR": lambda: [*map(sur_gates, supports)],
        "problem (7)": lambda: learner_weights(supports),
        "norm 2": lambda: learner_weights(
            supports, as3.Weighting(problem="norm2", penalty_share=0.3)
        ),
    }
    times = {name: 1e3 * own / len(supports) for name, own in median_seconds(methods, 3).items()}
    note(f"AS3 learner selection, ms an episode: {listed(times, '.2f')}")


@pytest.mark.parametrize("preset", SIZES)
def test_epgn_step(note, preset):
    methods = rival_steps(preset, CPU)
    times = {name: 1e3 * own for name, own in median_seconds(methods, 15).items()}
    note(f"E-PGN step, {preset}, ms: {listed(times, '.1f')}")
