"""Train 16 prototypes, so that any two handwritten digits are well represented by four of them.

Each prototype is a mixture of a few real images, whose weights come from sparsemax. The loss is the
cost of each episode's best four prototypes. The digits are Alpaydin and Kaynak's, in scikit-learn.
"""

import torch
from sklearn.datasets import load_digits

import sparse_select as ss

torch.manual_seed(0)
images, labels = map(torch.tensor, load_digits(return_X_y=True))
training, test = slice(1200), slice(1200, None)


def episodes(part: slice, count: int) -> torch.Tensor:
    """Episodes x 40 images x 64 pixels. Each episode has the images of two random digits."""
    digits = torch.rand(count, 10).argsort()[:, :2, None]
    is_wanted = (labels[part] == digits).any(dim=1)
    return images[part][is_wanted.double().multinomial(40)]


def loss_of(logits: torch.Tensor, batch: torch.Tensor) -> torch.Tensor:
    prototypes = ss.project_simplex(logits) @ images[training]
    costs = torch.cdist(prototypes, batch)  # Episodes x prototypes x images.
    return ss.relaxed_cost(costs, budget=4, tol=1e-3).mean()


logits = torch.randn(16, 1200, dtype=torch.float64).mul(0.02).requires_grad_()
optimiser = torch.optim.Adam([logits], lr=0.002)
held_out = episodes(test, 200)
print(f"cost before training: {loss_of(logits, held_out).item():.0f}")
for _ in range(300):
    optimiser.zero_grad()
    loss_of(logits, episodes(training, 32)).backward()
    optimiser.step()
print(f"cost after training: {loss_of(logits, held_out).item():.0f}")
print("images in each prototype:", ss.project_simplex(logits).count_nonzero(dim=1).tolist())
