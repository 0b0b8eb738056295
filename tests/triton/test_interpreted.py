"""The kernels in Triton's interpreter, on the CPU. Run with TRITON_INTERPRET=1."""

import numpy as np
import pytest
import torch
from integral_cases import (
    assert_close,
    assert_equals_dense_sum,
    mixed_batch,
    problem,
    program_with_every_kind_of_step,
)

from kernop.integral import Graph, operator, reference_integral
from kernop.integral.gpu import TritonSums, triton_integral
from kernop.integral.stepwise import run_reference


@pytest.fixture(autouse=True)
def unwritten_memory_is_nan():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def small(size, channels, **options):
    """Two copies and few sources, since the interpreter takes milliseconds for each program."""
    graph, (basis, values, matrices) = problem(size, channels, targets=5, **options)
    graph = Graph(graph.offsets, graph.sources % 3 * 2, 6, graph.rows)
    return graph, [x.detach().requires_grad_() for x in (basis[:2], values[:2, :6], matrices)]


@pytest.mark.parametrize("options", [{}, {"shared": True}, {"kinds": 9}])
@pytest.mark.parametrize(("size", "channels"), [(5, 3), (13, 21)])
def test_values_and_gradients_equal_a_dense_sum(options, size, channels):
    assert_equals_dense_sum(triton_integral, *small(size, channels, **options), 1e-12)


@pytest.mark.parametrize(("size", "channels"), [(1, 1), (4, 70), (70, 67)])
def test_single_precision_and_several_tiles_equal_the_reference(size, channels):
    graph, tensors = small(size, channels, dtype=torch.float32)
    outs = [integral(graph, *tensors) for integral in (triton_integral, reference_integral)]
    assert_close(*([out, *torch.autograd.grad(out.square().sum(), tensors)] for out in outs), 1e-5)


@pytest.mark.parametrize(
    ("size", "items", "options"), [(3, 4, {}), (9, 1, {}), (9, 4, {"shared": True, "kinds": 9})]
)
def test_chunks_change_nothing(monkeypatch, size, items, options):
    monkeypatch.setattr(TritonSums, "chunk_bytes", items * size * 4 * 8)
    assert_equals_dense_sum(triton_integral, *small(size, 4, **options), 1e-12)


def test_without_matrices_it_is_a_sparse_matrix_product():
    graph, tensors = small(1, 20)
    assert_equals_dense_sum(triton_integral, graph, tensors[:2], 1e-12)


def test_second_derivatives_equal_those_of_the_reference():
    (graph, tensors), results = small(2, 2), []
    for integral in (triton_integral, reference_integral):
        out = integral(graph, *tensors).sin().sum()
        slopes = torch.autograd.grad(out, tensors, create_graph=True)
        results.append(torch.autograd.grad(sum(x.square().sum() for x in slopes), tensors))
    assert_close(*results, 1e-12)


@pytest.mark.parametrize("size", [2, 16])
def test_what_is_not_a_number_reaches_only_its_neighbours(size):
    graph = Graph(np.array([0, 1, 1, 3]), np.array([0, 1, 2], np.int32), 3)
    basis, values = torch.ones(1, 3, size), torch.ones(1, 3, 1)
    basis[0, 0] = values[0, 0] = torch.nan
    out = triton_integral(graph, basis, values, torch.ones(size, 1, 1)).flatten()
    assert out[0].isnan() and out[1:].tolist() == [0, 2 * size]


@pytest.mark.parametrize("size", [4, 16])
def test_offsets_are_exact_past_two_to_the_31_numbers(tmp_path, size):
    """The arrays are sparse files, so only the pages that are touched take memory."""
    rows, sources = 2**31 // size + 2, 2**27 + 2
    basis, values = (
        torch.from_numpy(np.memmap(tmp_path / name, np.float32, "w+", shape=shape))
        for name, shape in [("h", (1, rows, size)), ("v", (1, sources, 16))]
    )
    basis[0, -1], values[0, -1] = 3, 5
    last = np.array([[sources - 1], [rows - 1]], np.int32)
    sums = TritonSums(Graph(np.array([0, 1]), last[0], sources, last[1]), basis, values)
    z, dh = torch.empty(1, size * 16), torch.empty(1, size)
    sums.gather(slice(0, 1), z)
    sums.correlate(slice(0, 1), z, dh)
    assert (z == 15).all() and (dh == 15 * 5 * 16).all()
    for path in tmp_path.iterdir():
        path.unlink()


def test_a_program_on_a_joined_batch_equals_numba(monkeypatch):
    torch.manual_seed(0)
    program, batch, results = program_with_every_kind_of_step(4), mixed_batch("nothing"), []
    weights = [weight.requires_grad_() for weight in program.first_weights()]
    for integral in (triton_integral, operator.fused_integral):
        monkeypatch.setattr(operator, "fastest_on", lambda device, chosen=integral: chosen)
        out = run_reference(program, weights, batch)
        results.append([out, *torch.autograd.grad(out.square().sum(), weights)])
    assert_close(*results, 1e-5)


def test_the_environment_chooses_the_kernels_for_cuda_alone(monkeypatch):
    monkeypatch.setenv("KERNOP_TRITON", "1")
    assert operator.fastest_on(torch.device("cuda", 1)) is triton_integral
    assert operator.fastest_on(torch.device("cpu")) is operator.fused_integral
