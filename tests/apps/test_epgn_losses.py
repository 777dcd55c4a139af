import copy

import numpy as np
import pytest
import torch

from benchmarks.plain_epgn import PlainStepper
from sparse_select_apps.epgn import Configuration
from sparse_select_apps.epgn.losses import differentiate_critic_loss, multi_modal_cross_entropy
from sparse_select_apps.epgn.networks import Critic, closeness
from sparse_select_apps.epgn.stepper import Stepper

EYE, LABELS = torch.eye(2), torch.tensor([0, 1])


def paper(**changes):
    return Configuration.preset("flo", **{"hidden": 18} | changes)


def softplus(value):
    return np.log1p(np.exp(value))


def constant_stepper(**changes):
    """G gives (1, 0) and F gives (0.5, 0.5), whatever their input, and D gives 0."""
    stepper = Stepper(EYE, EYE, paper(**changes))
    with torch.no_grad():
        for parameter in stepper.parameters():
            parameter.zero_()
        stepper.generator.output.bias[0], stepper.inference.output.bias[:] = 1, 0.5
    return stepper


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({"alpha": 2}, 2 * (0.25 + 0.25)),
        ({"beta": 3}, 3 * (4 + 0 + 1 + 1) / 2),
        ({"beta": 3, "squares": "mean"}, 3 * (4 + 0 + 1 + 1) / 4),
        ({"gamma": 5}, 5 * 2 * np.log(2)),
        ({"gamma": 5, "cross_entropy": "ordinary"}, 5 * 2 * np.log(2)),
    ],
)
def test_each_term_of_the_objective_on_a_worked_example(weights, expected):
    stepper = constant_stepper(**{"alpha": 0, "beta": 0, "gamma": 0} | weights)
    noise = stepper.draw_noise(2, np.random.default_rng(0))
    loss = stepper.base_step(torch.tensor([[3.0, 0], [0, 1]]), LABELS, noise)
    assert float(loss) == pytest.approx(expected)


def test_the_multi_modal_cross_entropy_on_a_worked_example():
    views = [(2 * EYE, EYE), (EYE.flip(0), EYE)]
    assert multi_modal_cross_entropy(views, LABELS) == pytest.approx(softplus(-2) + softplus(1))
    assert multi_modal_cross_entropy(views, LABELS, 3) == pytest.approx(softplus(-3) + softplus(3))


def test_the_wasserstein_loss_and_its_penalty_on_a_worked_example():
    critic = Critic(2, 1)  # D(p) = relu(3 p0 + 4 p1), whose slope is 5 or 0.
    critic.load_state_dict(
        {
            "hidden.weight": torch.tensor([[3.0, 4]]),
            "hidden.bias": torch.zeros(1),
            "output": torch.ones(1),
        }
    )
    real, fake = torch.ones(1, 2), -torch.ones(1, 2)
    for mix, slope in [(0.9, 5), (0.1, 0)]:
        loss = differentiate_critic_loss(
            critic, real, fake, torch.tensor([[mix]]), torch.ones(3, 1)
        )
        assert float(loss) == pytest.approx(0 - 7 + 10 * (slope - 1) ** 2)


def test_the_refining_softmax_on_a_worked_example():
    features, prototypes = torch.tensor([[1.0, 0]]), torch.tensor([[1.0, 0], [0, 1]])
    for distance, further in [("euclidean", 1 + 1), ("cosine", 1)]:
        logits = closeness(features, prototypes, paper(distance=distance))
        assert float(-logits.log_softmax(1)[0, 0]) == pytest.approx(softplus(-further), rel=1e-4)


def random_stepper(hidden=18, size=12, **changes):
    torch.manual_seed(0)
    features = torch.rand(32, size)
    stepper = Stepper(torch.randn(7, 5), features, paper(hidden=hidden, **changes))
    return stepper, features, torch.randint(7, (32,))


@pytest.mark.parametrize(("hidden", "size"), [(18, 12), (450, 400)])
def test_the_fast_step_has_the_gradients_of_the_plain_one(hidden, size):
    stepper, features, labels = random_stepper(hidden, size, alpha=2, beta=3, gamma=0.5)
    plain, noise = PlainStepper(stepper), stepper.draw_noise(32, np.random.default_rng(0))
    torch.testing.assert_close(
        *(own.base_step(features, labels, noise) for own in (stepper, plain))
    )
    ours = [parameter.grad for parameter in stepper.parameters()]
    mappings = [*plain.generator.parameters(), *plain.inference.parameters()]
    theirs = [parameter.grad for parameter in mappings] + plain.critic_gradients
    for got, expected in zip(ours, theirs, strict=True):
        assert (got - expected).norm() < 1e-4 * expected.norm()


def test_refining_changes_only_g():
    stepper, features, labels = random_stepper(cross_entropy="ordinary")
    stepper.base_step(features, labels, stepper.draw_noise(32, np.random.default_rng(0)))
    before = copy.deepcopy(stepper.state_dict())
    stepper.refining_step(features, labels)
    after = stepper.state_dict()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed == {name for name in before if name.startswith("generator.")}
    assert {name.split(".")[0] for name in before} == {
        "generator",
        "inference",
        "critic",
        "classifier",
    }
