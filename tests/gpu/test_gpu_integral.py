import copy

import numpy as np
import pytest
import torch
from integral_cases import assert_close, mixed_batch, problem, program_with_every_kind_of_step

from kernop.integral import Graph, kernel_integral
from kernop.integral.runner import Runner
from kernop.nn import NNConv


def on_gpu(tensors):
    return [tensor.detach().cuda().requires_grad_() for tensor in tensors]


def with_gradients(out, inputs):
    return [out, *torch.autograd.grad(out.square().sum(), inputs)]


@pytest.mark.parametrize("options", [{}, {"shared": True}, {"kinds": 9}])
@pytest.mark.parametrize(("size", "channels"), [(1, 3), (4, 32), (13, 21), (64, 64), (70, 67)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.float64, 1e-12)])
def test_a_new_graph_gives_what_the_cpu_gives_without_waiting(
    never_waiting, options, size, channels, dtype, tolerance
):
    graph, tensors = problem(size, channels, dtype=dtype, targets=300, **options)
    moved = on_gpu(tensors)
    with never_waiting():
        found = with_gradients(kernel_integral(graph, *moved), moved)
    assert_close(found, with_gradients(kernel_integral(graph, *tensors), tensors), tolerance)


@pytest.mark.parametrize("size", [4, 32])
def test_triton_repeats_itself_exactly_on_a_full_card(path, size):
    """Races, which the interpreter cannot show, would make the runs differ."""
    if path != "triton":
        pytest.skip("plain torch adds atomically")
    graph, tensors = problem(size, 32, dtype=torch.float32, targets=100_000)
    moved = on_gpu(tensors)
    first, *others = (with_gradients(kernel_integral(graph, *moved), moved) for _ in range(4))
    assert all(all(map(torch.equal, first, other)) for other in others)
    assert_close(first, with_gradients(kernel_integral(graph, *tensors), tensors), 1e-3)


def test_tf32_is_close():
    graph, tensors = problem(64, 64, dtype=torch.float32)
    expected, moved = with_gradients(kernel_integral(graph, *tensors), tensors), on_gpu(tensors)
    torch.set_float32_matmul_precision("high")
    try:
        assert_close(with_gradients(kernel_integral(graph, *moved), moved), expected, 1e-2)
    finally:
        torch.set_float32_matmul_precision("highest")


def test_second_derivatives_match_finite_differences():
    graph, tensors = problem(2, 2, shared=True, kinds=4, targets=5)
    assert torch.autograd.gradgradcheck(
        lambda *each: kernel_integral(graph, *each), on_gpu(tensors), nondet_tol=1e-10
    )


def test_a_basis_of_more_than_two_to_the_31_numbers():
    torch.cuda.empty_cache()
    if torch.cuda.mem_get_info()[0] < 45 * 2**30:
        pytest.skip("needs 45 GiB")
    targets, degree, size = 2**19 + 1, 16, 256
    sources = np.arange(targets, dtype=np.int32).repeat(degree)
    graph = Graph(np.arange(targets + 1) * degree, sources, targets)
    basis = torch.zeros(1, len(sources), size, device="cuda")
    basis[0, -1] = 1
    values, matrices = torch.ones(1, targets, 2).cuda(), torch.ones(size, 2, 1).cuda()
    out = kernel_integral(graph, basis.requires_grad_(), values.requires_grad_(), matrices)
    dh, dv = torch.autograd.grad(out.sum(), [basis, values])
    assert out[0, -1] == out.sum() == dv[0, -1].sum() == dv.sum() == 2 * size
    assert dh.min() == dh.max() == 2


@pytest.mark.parametrize("sharing", ["stencils", "graphs", "nothing"])
def test_a_program_gives_what_the_cpu_gives_without_waiting(never_waiting, sharing):
    torch.manual_seed(0)
    runner, batch = Runner(program_with_every_kind_of_step(4)), mixed_batch(sharing)
    weights = [weight.double().requires_grad_() for weight in runner.program.first_weights()]
    moved = on_gpu(weight.float() for weight in weights)
    with never_waiting():
        found = with_gradients(runner(moved, batch), moved)
    assert_close(found, with_gradients(runner(weights, batch), weights), 1e-4)


@pytest.mark.parametrize("last", [torch.nn.Identity(), torch.nn.Tanh()])
def test_nnconv_gives_what_the_cpu_gives_and_waits_only_for_new_edges(never_waiting, last):
    torch.manual_seed(0)
    layers = torch.nn.Linear(6, 37), torch.nn.Tanh(), torch.nn.Linear(37, 27 * 20), last
    conv = NNConv(27, 20, torch.nn.Sequential(*layers), aggr="mean")
    inputs = torch.randn(200, 27), torch.randint(190, (2, 5000)), torch.randn(5000, 6)
    moved_conv, moved = copy.deepcopy(conv).cuda(), [tensor.cuda() for tensor in inputs]
    for _ in range(2):
        moved_conv(*moved)
        with never_waiting():
            found = with_gradients(moved_conv(*moved), list(moved_conv.parameters()))
        assert_close(found, with_gradients(conv(*inputs), list(conv.parameters())), 1e-4)
        inputs[1][1, :100] = moved[1][1, :100] = 0
