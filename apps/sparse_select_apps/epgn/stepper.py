"""The networks under training, and the two kinds of step."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..common.runtime import seeded
from .configuration import Configuration
from .losses import differentiate_critic_loss, multi_modal_cross_entropy, regression
from .networks import Critic, Generator, Inference, closeness, linear
from .replay import Replayer

_INFERENCE_DROPOUT, _CRITIC_DROPOUT = 0.2, 0.5
_CRITIC_WIDTH, _REFINING_RATE = 1600 / 1800, 0.1


class Noise(NamedTuple):
    """All that is random in a base step, but for its batch."""

    inference: Tensor
    critic: Tensor  # For the real, fake and mixed pairs, then the fake ones in F and G's loss.
    mix: Tensor


class Stepper(nn.Module):
    """Trains on the classes of `attributes`. Every softmax spans all of them."""

    def __init__(self, attributes: Tensor, features: Tensor, configuration: Configuration) -> None:
        super().__init__()
        self.attributes, self.configuration = attributes, configuration
        (classes, width), hidden = attributes.shape, configuration.hidden
        size, is_ordinary = features.shape[1], configuration.cross_entropy == "ordinary"
        self.inference = self.critic = self.classifier = None
        with seeded("E-PGN", configuration.seed):
            self.generator = Generator(width, size, configuration, bool(features.min() < 0))
            if configuration.critic:  # Without D, nothing that F learns can reach G.
                self.inference = Inference(size, width, hidden, bool(attributes.min() < 0))
                self.critic = Critic(size + width, round(_CRITIC_WIDTH * hidden))
                self.critic.requires_grad_(False)  # Its gradients come in closed form.
            if is_ordinary:
                self.classifier = linear(size, classes)
        self.to(attributes.device)
        base = [part for part in (self.generator, self.inference, self.classifier) if part]
        groups = {"base": nn.ModuleList(base), "refining": self.generator, "critic": self.critic}
        self.optimizers = {
            name: torch.optim.Adam(
                part.parameters(), fused=True, capturable=attributes.is_cuda,
                lr=attributes.new_zeros(()) if attributes.is_cuda else 0.0,  # A graph can read it.
                weight_decay=configuration.weight_decay if name == "base" else 0,
            )
            for name, part in groups.items()
            if part
        }  # fmt: skip
        self.set_rate(configuration.learning_rate)
        self._replayer = Replayer()

    def set_rate(self, rate: float) -> None:
        for name, optimizer in self.optimizers.items():
            group = optimizer.param_groups[0]
            own = rate * (_REFINING_RATE if name == "refining" else 1)
            group["lr"] = group["lr"].fill_(own) if self.attributes.is_cuda else own

    def draw_noise(self, count: int, random: np.random.Generator) -> Noise | None:
        if not self.critic:
            return None
        device = self.attributes.device
        if self.attributes.is_cuda:
            generator = torch.Generator(device).manual_seed(int(random.integers(2**63)))

        def uniform(*shape: int) -> Tensor:
            if self.attributes.is_cuda:
                return torch.rand(shape, generator=generator, device=device)
            return torch.from_numpy(random.random(shape, np.float32))

        def mask(rate: float, *shape: int) -> Tensor:
            return uniform(*shape).ge_(rate).div_(1 - rate)

        return Noise(
            mask(_INFERENCE_DROPOUT, count, self.configuration.hidden),
            mask(_CRITIC_DROPOUT, 4 * count, len(self.critic.output)),
            uniform(count, 1),
        )

    def base_step(self, features: Tensor, labels: Tensor, noise: Noise | None) -> Tensor:
        """One step of D up Eq. (3), then one of F and G down Eq. (7), whose value it returns."""
        return self._replayer.run(self._base_step, features, labels, *(noise or ()))

    def refining_step(self, features: Tensor, labels: Tensor) -> Tensor:
        """One step of G alone, down minus the logarithm of Eq. (9)."""
        return self._replayer.run(self._refining_step, features, labels)

    def _base_step(self, features: Tensor, labels: Tensor, *drawn: Tensor) -> Tensor:
        settings, count, noise = self.configuration, len(labels), Noise(*drawn) if drawn else None
        prototypes, attributes = self.generator(self.attributes), self.attributes[labels]
        generated = functional.embedding(labels, prototypes)  # Its gradient has a fixed order.
        loss = settings.beta * regression(generated, features, settings)
        views = [(features, prototypes)]
        if self.critic and self.inference and noise:
            inferred = self.inference(features, noise.inference)
            real, fake = torch.cat([features, attributes], 1), torch.cat([generated, inferred], 1)
            differentiate_critic_loss(self.critic, real, fake, noise.mix, noise.critic[:-count])
            self.optimizers["critic"].step()
            loss = loss - self.critic(fake, noise.critic[-count:]).mean()
            loss = loss + settings.alpha * regression(inferred, attributes, settings)
            views.append((inferred, self.attributes))
        if self.classifier:
            logits = self.classifier(torch.cat([features, generated]))
            entropy = 2 * functional.cross_entropy(logits, labels.repeat(2))
        else:
            scale = settings.logit_scale if settings.class_norm else None
            entropy = multi_modal_cross_entropy(views, labels, scale)
        return self._descend("base", loss + settings.gamma * entropy)

    def _refining_step(self, features: Tensor, labels: Tensor) -> Tensor:
        logits = closeness(features, self.generator(self.attributes), self.configuration)
        return self._descend("refining", functional.cross_entropy(logits, labels))

    def _descend(self, stage: str, loss: Tensor) -> Tensor:
        self.optimizers[stage].zero_grad()
        loss.backward()
        self.optimizers[stage].step()
        return loss.detach()
