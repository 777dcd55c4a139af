"""What each stage of the subset search earns: `select` with all of them, and without one."""

from contextlib import nullcontext
from statistics import geometric_mean
from unittest.mock import patch

import numpy as np

import sparse_select as ss
from sparse_select._selection import annealing, tuning

from .instances import named

CASES = [
    *("fl1400-300", "fl1400-500", "u1432-100", "u1432-300", "pcb3038-200", "rl5934-300", "pmed40"),
    *("student-2000-300", "wide-500-50", "tall-6000-6", "tall-6000-40", "square-8000-30"),
    *("random-1000-8", "random-1000-100", "632GapAS", "731GapBS", "533GapCS"),
]
SEEDS = range(3)
WITHOUT = {
    "nothing": nullcontext(),
    "annealing": patch.object(annealing.Annealing, "_trial_rows", lambda _: np.zeros(0)),
    "the crossover": patch.object(
        annealing, "crossover", lambda *chains: min(chains[:2], key=lambda chain: chain.least)
    ),
    "chains on contested rows": patch.object(
        annealing.Annealing, "_anneal_contested", lambda _, best, *__: best
    ),
    "more trials of the relaxation's rows": patch.object(tuning, "BIASES", (1, 1, 1, 1)),
    "more work for ties": patch.object(tuning, "WORK_PER_TIE", 0),
    "scans of all rows": patch.object(tuning, "SCANS", 0),
}


def test_search_stages(tabulate, data):
    costs, seconds = np.empty((2, len(WITHOUT), len(CASES), len(SEEDS)))
    for case, name in enumerate(CASES):
        one = named(name, data, seed=79)
        model = {"k": int(one.budget)} if one.penalty is None else {"penalty": one.penalty}
        for stage, removal in enumerate(WITHOUT.values()):
            with removal:
                runs = [ss.select(one.costs, **model, random_state=seed) for seed in SEEDS]
            costs[stage, case] = [run.cost for run in runs]
            seconds[stage, case] = [run.seconds for run in runs]
    for name, own, times in zip(WITHOUT, costs, seconds, strict=True):
        change = own.mean(axis=1) / costs[0].mean(axis=1) - 1
        line = {
            "without": name,
            "cases worse": int((change > 1e-9).sum()),
            "cases better": int((change < -1e-9).sum()),
        }
        line |= {
            "largest loss": f"{change.max():.2%}",
            "time": f"{geometric_mean((times / seconds[0]).ravel()):.2f}x",
        }
        tabulate("stages", line)
