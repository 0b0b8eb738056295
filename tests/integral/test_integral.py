import multiprocessing

import numpy as np
import pytest
import torch
from integral_cases import assert_equals_dense_sum, problem

from kernop.errors import KernopError
from kernop.integral import Graph, fused, kernel_integral, reference, reference_integral, threads


@pytest.mark.parametrize("integral", [kernel_integral, reference_integral])
@pytest.mark.parametrize("options", [{}, {"shared": True}, {"kinds": 9}])
@pytest.mark.parametrize(("size", "channels"), [(1, 3), (13, 21), (16, 8)])
def test_values_and_gradients_equal_a_dense_sum(integral, options, size, channels):
    assert_equals_dense_sum(integral, *problem(size, channels, **options), 1e-12)


@pytest.mark.parametrize(("size", "learnt"), [(1, False), (4, False), (9, False), (24, True)])
def test_single_precision_is_within_rounding_of_a_dense_double_sum(size, learnt):
    graph, tensors = problem(size, 32, dtype=torch.float32)
    tensors[0].requires_grad_(learnt)
    assert_equals_dense_sum(kernel_integral, graph, tensors, 1e-4)


@pytest.mark.parametrize("parts", [1, 2, 7])
@pytest.mark.parametrize("length", [1, 10, 30, 1000])
@pytest.mark.parametrize("options", [{}, {"shared": True}, {"kinds": 9}])
def test_chunks_and_threads_change_nothing(monkeypatch, parts, length, options):
    monkeypatch.setattr(fused.NumbaSums, "chunk_bytes", 0)
    monkeypatch.setattr(fused.NumbaSums, "fewest", length)
    monkeypatch.setattr(threads, "_worth", lambda work: parts)
    assert_equals_dense_sum(kernel_integral, *problem(8, 8, **options), 1e-12)


@pytest.mark.parametrize(("channels", "learnt"), [(16, False), (16, True), (3, False)])
def test_without_matrices_it_is_a_sparse_matrix_product(channels, learnt):
    graph, (basis, values, _) = problem(1, channels)
    assert_equals_dense_sum(kernel_integral, graph, [basis.requires_grad_(learnt), values], 1e-12)


def test_reference_in_chunks(monkeypatch):
    monkeypatch.setattr(reference, "CHUNK_NUMBERS", 1000)
    assert_equals_dense_sum(reference_integral, *problem(8, 8), 1e-12)


def test_first_and_second_derivatives_match_finite_differences():
    graph, tensors = problem(2, 2, shared=True, kinds=4, targets=5)

    def function(*tensors):
        return kernel_integral(graph, *tensors)

    assert torch.autograd.gradcheck(function, tensors)
    assert torch.autograd.gradgradcheck(function, tensors, fast_mode=True)


@pytest.mark.parametrize("kinds", [0, 6])
def test_joined_graphs_give_what_each_gives_alone(kinds):
    problems = [problem(8, 8, kinds=kinds, targets=count, seed=count) for count in (5, 7)]
    matrices = problems[0][1][2]
    alone = [kernel_integral(graph, h, v, matrices) for graph, (h, v, _) in problems]
    joined = Graph.join([graph for graph, _ in problems], kinds)
    basis, values = (torch.cat([tensors[i] for _, tensors in problems], 1) for i in (0, 1))
    together = kernel_integral(joined, basis, values, matrices)
    torch.testing.assert_close(together, torch.cat(alone, 1))


def test_row_offsets_are_exact_past_two_to_the_24_edges():
    edges = 2**24 + 3
    sources = np.zeros(edges, np.int32)
    sources[-2:] = 1, 2
    graph = Graph(np.array([0, edges - 2, edges - 1, edges]), sources, 3, np.zeros(edges, np.int32))
    one = torch.ones(1, 1, 1)
    out = kernel_integral(graph, one, torch.tensor([[[0.0], [5.0], [7.0]]]), one)
    assert out.flatten().tolist() == [0, 5, 7]


def test_no_edges_give_zeros():
    graph = Graph(np.zeros(4, np.int64), np.zeros(0, np.int32), 2)
    out = kernel_integral(graph, torch.ones(1, 0, 3), torch.ones(2, 2, 4), torch.ones(3, 4, 5))
    assert torch.equal(out, torch.zeros(2, 3, 5))


def test_shapes_that_do_not_fit_the_graph_are_refused():
    graph, (basis, values, matrices) = problem(8, 8)
    with pytest.raises(KernopError, match="17, 8"):
        kernel_integral(graph, basis, values[:, :5], matrices)


def _in_a_worker(graph, tensors):
    torch.set_num_threads(1)
    assert_equals_dense_sum(kernel_integral, graph, tensors, 1e-12)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_are_left_as_found_and_a_forked_worker_survives():
    graph, tensors = problem(16, 8, targets=2000)
    before = torch.get_num_threads()
    kernel_integral(graph, *tensors)
    assert torch.get_num_threads() == before
    worker = multiprocessing.get_context("fork").Process(target=_in_a_worker, args=(graph, tensors))
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0
