"""The meta device holds no numbers, so any step that would wait to read one from a GPU fails."""

import numpy as np
import pytest
import torch
from integral_cases import (
    assert_equals_dense_sum,
    mixed_batch,
    problem,
    program_with_every_kind_of_step,
)
from torch.utils._python_dispatch import TorchDispatchMode

from kernop.errors import KernopError
from kernop.integral import Graph, kernel_integral, reference_integral, to_device
from kernop.integral.operator import fastest_on
from kernop.integral.runner import Runner
from kernop.nn import NNConv


class Traffic(TorchDispatchMode):
    """Counts the operations, and notes for each copy from the host whether it blocks."""

    def __init__(self):
        super().__init__()
        self.operations, self.blocking = 0, []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if getattr(result, "is_meta", False):
            self.operations += 1
            if any(torch.is_tensor(each) and each.is_cpu and each.ndim for each in args):
                self.blocking.append(not (kwargs or {}).get("non_blocking"))
        return result


def traffic_of_second_step(step):
    for _ in range(2):
        with Traffic() as traffic:
            step().sum().backward()
        assert not any(traffic.blocking)
    return traffic


def program_traffic(batch):
    runner = Runner(program_with_every_kind_of_step(4))
    weights = [w.to("meta").requires_grad_() for w in runner.program.first_weights()]
    return traffic_of_second_step(lambda: runner(weights, batch))


@pytest.mark.parametrize("sharing", ["stencils", "graphs"])
def test_a_step_on_known_stencils_copies_its_inputs_and_nothing_else(sharing):
    assert program_traffic(mixed_batch(sharing)).blocking == [False]


@pytest.mark.parametrize("sharing", ["stencils", "nothing"])
def test_a_larger_batch_takes_no_more_operations(sharing):
    batch = mixed_batch(sharing)
    assert program_traffic(batch * 4).operations == program_traffic(batch).operations


def test_nnconv_copies_its_graph_once():
    conv = NNConv(3, 2, torch.nn.Linear(4, 6), aggr="mean").to("meta")
    x, attributes = torch.empty(9, 3, device="meta"), torch.empty(30, 4, device="meta")
    edge_index = torch.arange(60).view(2, 30) % 9
    assert traffic_of_second_step(lambda: conv(x, edge_index, attributes)).blocking == []


def test_nnconv_follows_edges_that_change_in_place():
    torch.manual_seed(0)
    conv, x, attributes = NNConv(3, 2, torch.nn.Linear(4, 6)), torch.randn(9, 3), torch.randn(30, 4)
    edge_index = torch.randint(9, (2, 30))
    with torch.inference_mode():
        before = conv(x, edge_index, attributes)
    conv(x, edge_index, attributes.requires_grad_()).sum().backward()
    edge_index.numpy()[1, :10] = 0
    after = conv(x, edge_index, attributes)
    assert torch.equal(after, conv(x, edge_index.clone(), attributes))
    assert not torch.allclose(after, before)


def test_a_graph_first_used_in_inference_mode_serves_for_training():
    graph, tensors = problem(3, 4)
    with torch.inference_mode():
        reference_integral(graph, *tensors)
    assert_equals_dense_sum(reference_integral, graph, tensors, 1e-12)


def test_a_graph_on_a_device_knows_its_targets_and_its_reverse():
    graph = Graph(np.array([0, 2, 2, 5]), np.array([3, 0, 0, 3, 1], np.int32), 5)
    edges = graph.on(torch.empty(0))
    assert edges.targets.tolist() == [0, 0, 2, 2, 2]
    assert edges.reverse.offsets.tolist() == [0, 2, 3, 3, 5, 5]
    assert edges.reverse.sources.tolist() == [0, 2, 2, 0, 2]
    assert edges.reverse.rows.tolist() == [1, 2, 4, 0, 3]


@pytest.mark.filterwarnings("error")
def test_floats_take_the_type_and_indices_keep_theirs():
    like = torch.empty(0, dtype=torch.float32)
    moved = to_device(np.broadcast_to(np.arange(3.0)[::-1], (2, 3)), like)
    assert moved.dtype == torch.float32 and moved.tolist() == [[2, 1, 0]] * 2
    assert to_device(np.array([2**40 + 1]), like).item() == 2**40 + 1


def test_cuda_uses_plain_torch_by_default(monkeypatch):
    monkeypatch.delenv("KERNOP_TRITON", raising=False)
    assert fastest_on(torch.device("cuda")) is reference_integral


def test_tensors_on_different_devices_are_refused():
    graph, (basis, values, matrices) = problem(8, 8)
    with pytest.raises(KernopError, match="meta, cpu, cpu"):
        kernel_integral(graph, basis.to("meta"), values, matrices)
