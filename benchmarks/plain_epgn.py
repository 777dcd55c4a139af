"""E-PGN's base step as one would first write it: the peer for speed, and the check of gradients."""

import copy

import numpy as np
import torch
from torch.nn import functional

from sparse_select_apps.epgn import Configuration
from sparse_select_apps.epgn.stepper import Stepper

SIZES = {"awa1": (40, 85), "awa2": (40, 85), "cub": (150, 312), "flo": (82, 1024)}


def rival_steps(preset, device):
    """The plain step and ours, on random data with the preset's classes and attributes."""
    configuration, random = Configuration.preset(preset), np.random.default_rng(0)
    batch, attributes = configuration.batch_size, torch.rand(SIZES[preset], device=device)
    features = torch.rand(batch, 2048, device=device)
    labels = torch.randint(len(attributes), (batch,), device=device)
    ours = Stepper(functional.normalize(attributes), features, configuration)
    return {
        name: lambda own=own: own.base_step(features, labels, ours.draw_noise(batch, random))
        for name, own in (("plain", PlainStepper(ours)), ("ours", ours))
    }


class PlainStepper:
    """Starts from a copy of `stepper`'s networks."""

    def __init__(self, stepper):
        networks = stepper.generator, stepper.inference, stepper.critic
        self.generator, self.inference, self.critic = copy.deepcopy(networks)
        for network in (self.generator, self.inference, self.critic):
            for layer in network.requires_grad_().children():
                layer.__class__ = torch.nn.Linear
        self.attributes, self.configuration = stepper.attributes, stepper.configuration
        rate = self.configuration.learning_rate
        mappings = [*self.generator.parameters(), *self.inference.parameters()]
        self.optimizer = torch.optim.Adam(mappings, rate)
        self.critic_optimizer = torch.optim.Adam(self.critic.parameters(), rate)

    def base_step(self, features, labels, noise):
        attributes, settings = self.attributes[labels], self.configuration
        real_mask, fake_mask, mixed_mask, last_mask = noise.critic.chunk(4)
        generated, inferred = self.generator(attributes), self.inference(features, noise.inference)
        real, fake = torch.cat([features, attributes], 1), torch.cat([generated, inferred], 1)

        mixed = (noise.mix * real + (1 - noise.mix) * fake.detach()).requires_grad_()
        score = self.critic(mixed, mixed_mask).sum()
        (slopes,) = torch.autograd.grad(score, mixed, create_graph=True)
        distance = self.critic(real, real_mask) - self.critic(fake.detach(), fake_mask)
        critic_loss = 10 * ((slopes.norm(dim=1) - 1) ** 2).mean() - distance.mean()
        self.critic_optimizer.zero_grad()
        critic_loss.backward()
        self.critic_gradients = [parameter.grad for parameter in self.critic.parameters()]
        self.critic_optimizer.step()
        self.critic_optimizer.zero_grad()

        entropy = functional.cross_entropy(features @ self.generator(self.attributes).T, labels)
        entropy = entropy + functional.cross_entropy(inferred @ self.attributes.T, labels)
        loss = (
            -self.critic(fake, last_mask).mean()
            + settings.alpha * ((inferred - attributes) ** 2).sum(1).mean()
            + settings.beta * ((generated - features) ** 2).sum(1).mean()
            + settings.gamma * entropy
        )
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()
