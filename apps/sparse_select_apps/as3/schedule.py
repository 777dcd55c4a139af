"""How a base learner is trained."""

import re
from dataclasses import dataclass, replace

from ..common.runtime import cosine_decay
from ..common.settings import Settings, setting

# Steps, steps between restarts, and batch size. Table 1 has one rate and decay for every domain.
_DEFAULT = (12_000, 3_000, 64)
_TABLE_1 = {
    ("ilsvrc2012", "imagenet"): (480_000, 48_000, 64),
    ("omniglot",): (50_000, 3_000, 16),
    ("aircraft",): (50_000, 3_000, 8),
    ("cubirds", "birds"): (50_000, 3_000, 16),
    ("dtd", "textures"): (50_000, 1_500, 32),
    ("quickdraw",): (480_000, 48_000, 64),
    ("fungi",): (480_000, 15_000, 32),
    ("vggflower", "flowers"): (50_000, 1_500, 8),
}


@dataclass(frozen=True, kw_only=True)
class Training(Settings):
    VERSION_1 = """preset width image_size steps restart_every batch_size learning_rate weight_decay
        validation_episodes patience mixed_precision"""

    preset: str | None = setting(
        None, "Take each domain's steps, restarts and batch from Table 1.", choices=["paper"]
    )
    width: int = setting(64, "Channels of the first stage.", least=1)
    image_size: int = setting(84, "Images are resized to this side.", least=16)
    steps: int | None = setting(None, f"The most steps.  [default: {_DEFAULT[0]}]", least=1)
    restart_every: int | None = setting(
        None, f"Steps a cosine cycle; each ends in a validation.  [default: {_DEFAULT[1]}]", least=1
    )
    batch_size: int | None = setting(
        None, f"Images a step, over all processes.  [default: {_DEFAULT[2]}]", least=2
    )
    learning_rate: float = setting(0.03, "At the start of a cycle.")
    weight_decay: float = setting(7e-4, "The weight of the squared norm.")
    validation_episodes: int = setting(300, "Episodes a validation.", least=2)
    patience: int = setting(4, "Stop after this many validations without a gain.", least=1)
    mixed_precision: bool = setting(True, "Train in bfloat16 where the hardware has it.")

    def for_domain(self, name: str) -> "Schedule":
        """These settings, with the defaults or the preset filled in."""
        defaults = _DEFAULT
        if self.preset:
            letters = re.sub("[^a-z0-9]", "", name.lower())
            listed = [row for names, row in _TABLE_1.items() if letters in names]
            if not listed and None in (self.steps, self.restart_every, self.batch_size):
                known = ", ".join(names[-1] for names in _TABLE_1)
                raise ValueError(f"the paper's preset has no domain {name!r}; it has {known}")
            defaults = listed[0] if listed else defaults
        steps = self.steps or defaults[0]
        cycle, batch = min(self.restart_every or defaults[1], steps), self.batch_size or defaults[2]
        filled = replace(self, preset=None, steps=steps, restart_every=cycle, batch_size=batch)
        return Schedule(filled, steps, cycle, batch)


@dataclass(frozen=True)
class Schedule:
    training: Training
    steps: int
    cycle: int
    batch_size: int

    def rate(self, step: int) -> float:
        return self.training.learning_rate * cosine_decay(step % self.cycle / self.cycle)

    def validates_after(self, steps_done: int) -> bool:
        return steps_done % self.cycle == 0 or steps_done == self.steps
