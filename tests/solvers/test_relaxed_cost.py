import numpy as np
import pytest
import torch
from torch.autograd import gradcheck

import sparse_select as ss


def leaf(*shape, seed=0):
    return torch.tensor(np.random.default_rng(seed).random(shape) + 0.1, requires_grad=True)


@pytest.mark.parametrize("batch", [(), (3,)])
@pytest.mark.parametrize("keywords", [{}, {"budget": 1.6}, {"budget": 3, "coverage": 2}])
def test_gradients_match_differences(batch, keywords):
    def value(costs, penalty, weights, outlier_cost):
        return ss.relaxed_cost(
            costs, penalty=penalty, weights=weights, outlier_cost=outlier_cost, **keywords
        )

    inputs = leaf(*batch, 4, 7), leaf(*batch, 4, seed=1), leaf(7, seed=2), leaf(7, seed=3)
    assert gradcheck(value, inputs, eps=1e-5, atol=1e-4, fast_mode=True)


def test_the_two_norm_has_gradients():
    def value(costs, penalty):
        return ss.relaxed_cost(costs, penalty=penalty, norm=2, tol=1e-12)

    assert gradcheck(value, (leaf(2, 4, 7), leaf(2, 1)), atol=1e-4, fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
def test_the_value_is_the_solvers_objective(dtype):
    costs = leaf(3, 5, 9).detach().to(dtype)
    costs[1, 0, 0] = np.inf
    value = ss.relaxed_cost(costs.requires_grad_(), ss.each([1, 2, 3]), penalty=0.1)
    expected = ss.solve_budget(costs, ss.each([1, 2, 3]), penalty=0.1, tol=1e-8).objectives
    assert value.dtype == dtype
    assert value.tolist() == pytest.approx(expected, rel=max(2 * torch.finfo(dtype).eps, 1e-4))
    value.sum().backward()
    assert costs.grad.sum(dim=1).flatten().tolist() == pytest.approx([1] * 27, abs=0.01)


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="torch tensor of floats"):
        ss.relaxed_cost(np.ones((2, 2)), 1)
    with pytest.raises(TypeError, match="budget or penalty"):
        ss.relaxed_cost(leaf(2, 2))
    with pytest.raises(TypeError, match="unexpected keyword argument 'k'"):
        ss.relaxed_cost(leaf(2, 2), 1, k=1)
    with pytest.raises(ValueError, match="pass demand"):
        ss.relaxed_cost(leaf(2, 2), 1, weights=leaf(2), capacity=9)
    with pytest.raises(RuntimeError, match="pass a 3-D batch"):
        torch.vmap(lambda costs: ss.relaxed_cost(costs, 1))(leaf(2, 2, 2))


def test_terms_too_large_for_the_type_cost_nothing_where_they_are_not_paid():
    costs = torch.tensor([[1.0, 2.0], [0.0, 0.0]], dtype=torch.float16)
    assert ss.relaxed_cost(costs, penalty=[0, 1e9], outlier_cost=1e9).item() == 3
