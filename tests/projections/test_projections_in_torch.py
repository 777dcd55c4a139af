import numpy as np
import pytest
import torch
from entmax import sparsemax
from torch.testing import assert_close

import sparse_select as ss
from sparse_select._projections import torch_operators as operators

DEVICE = "cpu"
PARENTS = [2, 2, -1, 0, 0, 4]
WITH_RADIUS = [ss.project_simplex, ss.project_l1_ball, ss.prox_linf, ss.project_l1inf_ball]
WITH_TERMS = [
    lambda x, radius, terms, **options: ss.project_simplex(x, radius, upper=terms, **options),
    lambda x, radius, terms, **options: ss.project_l1_ball(x, radius, weights=terms, **options),
]
ALL = [
    *(
        lambda x, project=project, **options: project(x, 1.5, 0.5, **options)
        for project in WITH_TERMS
    ),
    *(lambda x, project=project, **options: project(x, 1.5, **options) for project in WITH_RADIUS),
    *(
        lambda x, tree=tree, **options: ss.project_max_heap(x, tree, **options)
        for tree in ("binary", PARENTS, ss.Tree(PARENTS))
    ),
]
projections = pytest.mark.parametrize("project", ALL)


@pytest.fixture(autouse=True)
def _on_each_back_end(back_end, monkeypatch):
    monkeypatch.setitem(globals(), "DEVICE", back_end)


def sample(*shape, seed=0, dtype=torch.float64):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(DEVICE, dtype)


@projections
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_a_tensor_gives_the_arrays_answer_and_a_gradient_in_its_own_dtype(project, dtype):
    x = sample(6, 4, dtype=dtype).T.requires_grad_()
    z = project(x)
    assert_close(z, torch.from_numpy(project(x.detach().double().cpu().numpy())).to(z))
    exact = x.detach().double().requires_grad_()
    weights = sample(4, 6, seed=1, dtype=dtype)
    (gradient,) = torch.autograd.grad(z, x, weights)
    (expected,) = torch.autograd.grad(project(exact), exact, weights.double())
    assert_close(gradient, expected.to(dtype))


@pytest.mark.parametrize("project", WITH_RADIUS)
@pytest.mark.parametrize("size", [0.3, 2.5, 50.0])
@pytest.mark.parametrize("is_shared", [True, False])
def test_gradients_in_x_and_the_radius(project, size, is_shared):
    x = sample(3, 4, 6).requires_grad_()
    shape = () if is_shared else (3,) if project is ss.project_l1inf_ball else (3, 1)
    radius = (size * (1 + sample(*shape).abs())).requires_grad_()
    assert torch.autograd.gradcheck(project, (x, radius))
    assert torch.autograd.gradgradcheck(project, (x, radius))


@pytest.mark.parametrize("project", WITH_TERMS)
@pytest.mark.parametrize(("shape", "axis"), [((), -1), ((6,), -1), ((5, 6), 0)])
def test_gradients_in_caps_and_weights(project, shape, axis):
    radius, terms = 1.5 + sample().abs() / 9, 0.4 + sample(*shape, seed=1).abs() / 5
    x = sample(5, 6) * torch.logspace(0, -1, 5, device=DEVICE)[:, None]
    inputs = [tensor.requires_grad_() for tensor in (x, radius, terms)]
    assert torch.autograd.gradcheck(lambda *own: project(*own, axis=axis), inputs)
    assert torch.autograd.gradgradcheck(lambda *own: project(*own, axis=axis), inputs)
    assert torch.autograd.gradcheck(
        lambda *own: project(*own, terms.detach(), axis=axis), inputs[:2]
    )


def test_a_cap_of_zero_has_a_gradient_only_where_it_binds():
    upper = torch.tensor([1.0, 1, 0, 0], requires_grad=True, device=DEVICE)
    ss.project_simplex(torch.tensor([1, 0.5, -5, 5], device=DEVICE), upper=upper)[0].backward()
    assert upper.grad.tolist() == [0, 0, 0, -0.5]


@projections
def test_vmap_agrees_with_a_loop(project):
    x = sample(4, 3, 6)
    assert_close(torch.vmap(project, 1)(x), torch.stack([project(own) for own in x.unbind(1)]))
    jacobians = [torch.autograd.functional.jacobian(project, own) for own in x]
    assert_close(torch.vmap(torch.func.jacrev(project))(x), torch.stack(jacobians))
    assert_close(torch.autograd.functional.jacobian(project, x[0], vectorize=True), jacobians[0])


@pytest.mark.parametrize("project", WITH_TERMS)
def test_vmap_over_radii_and_terms(project):
    x, radii, terms = sample(6, 4), 1 + sample(3).abs() / 9, 0.4 + sample(3, 4).abs()
    mapped = torch.vmap(lambda *own: project(x, *own, axis=0))(radii, terms)
    looped = [project(x, *own, axis=0) for own in zip(radii, terms, strict=True)]
    assert_close(mapped, torch.stack(looped))


@pytest.mark.parametrize("project", WITH_RADIUS[:3])
def test_gradients_along_another_axis(project):
    inputs = sample(5, 4).requires_grad_(), (1 + sample(4).abs()).requires_grad_()
    assert torch.autograd.gradcheck(lambda x, radius: project(x, radius, axis=0), inputs)


@pytest.mark.parametrize("tree", ["binary", "chain", "star", PARENTS])
@pytest.mark.parametrize("axis", [0, -1])
def test_max_heap_gradients(tree, axis):
    x = (sample(6, 6) + 0.4).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: ss.project_max_heap(x, tree, axis=axis), x)


def test_it_is_a_drop_in_sparsemax():
    x, weights = sample(50, 70).requires_grad_(), sample(50, 70, seed=1)
    ours, theirs = ss.project_simplex(x), sparsemax(x)
    assert_close(ours, theirs)
    assert_close(torch.autograd.grad(ours, x, weights), torch.autograd.grad(theirs, x, weights))


def test_a_mask_gets_no_gradient_even_from_an_infinite_one():
    x = torch.tensor([0, 0, -np.inf], requires_grad=True, device=DEVICE)
    ss.project_simplex(x).backward(torch.tensor([1, 0, np.inf]).to(x))
    assert x.grad.tolist() == [0.5, -0.5, 0]


@projections
def test_func_grad_and_a_whole_graph_compile_agree_with_autograd(project):
    torch.compiler.reset()
    x, weights = sample(4, 6).requires_grad_(), sample(4, 6, seed=1)

    def loss(x):
        return (weights * project(x)).sum()

    (expected,) = torch.autograd.grad(loss(x), x)
    assert_close(torch.func.grad(loss)(x), expected)
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    assert_close(torch.autograd.grad(compiled(x), x)[0], expected)


def test_the_operators_describe_themselves_truly():
    x, radius = sample(6, 4).T, torch.tensor(1.0, dtype=torch.float64)
    for operator, arguments in [
        (operators.by_threshold, (x, radius, 0, -1)),
        (operators.with_terms, (x, radius, radius, 0, -1)),
        (operators.onto_l1inf_ball, (x, radius)),
        (operators.onto_max_heap, (x, torch.tensor(PARENTS), "", -1)),
        (operators.heap_blocks, (x, None, "chain")),
    ]:
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


@projections
def test_out_and_integers(project):
    x = sample(4, 6)
    expected = project(x)
    assert project(x, out=x) is x
    assert_close(x, expected)
    assert project(torch.arange(12, device=DEVICE).reshape(2, 6)).dtype == torch.float64
    with pytest.raises(ValueError, match="out cannot carry a gradient"):
        project(sample(4, 6).requires_grad_(), out=x)


def test_bad_tensors_are_named():
    with pytest.raises(ValueError, match="radius is -1"):
        ss.project_simplex(sample(3), -1.0)
    with pytest.raises(TypeError, match="on the CPU"):
        ss.project_simplex(torch.empty(3, device="meta"))


class Solves(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return ss.solve_budget(sample(600, 600, seed=index).abs(), 300).objective


@pytest.mark.host_only
def test_solvers_take_tensors_in_loader_workers_and_leave_torchs_threads_alone():
    threads, expected = torch.get_num_threads(), [Solves()[0], Solves()[1]]
    assert torch.get_num_threads() == threads
    assert list(torch.utils.data.DataLoader(Solves(), batch_size=None, num_workers=1)) == expected
