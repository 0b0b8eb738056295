import numpy as np
import pytest
import torch

from kernop.geometry import Domain, radius_search
from kernop.integral import Graph, kernel_integral
from kernop.nn import KernelIntegral


@pytest.mark.parametrize("grading", [1, 3])
def test_the_integral_converges_at_second_order_on_uniform_and_graded_points(grading):
    """∫ (1 − |x − y|² / r²)² y₁ dy = π r² x₁ / 3"""
    targets = np.random.default_rng(0).uniform(0.3, 0.7, (20, 2))
    radius, sizes, errors = 0.3, np.array([20, 40, 80, 160]), []
    for size in sizes:
        ticks = np.linspace(0, 1, size) ** grading
        domain = Domain(np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2))
        found = radius_search(domain.points, targets, radius)
        graph = Graph(found.offsets, found.sources, len(domain))
        squares = ((domain.points[found.sources] - targets[graph.targets]) ** 2).sum(
            axis=1
        ) / radius**2
        basis = torch.tensor(domain.weights[found.sources] * (1 - squares) ** 2).view(1, -1, 1)
        values, one = torch.tensor(domain.points[None, :, :1]), torch.ones(1, 1, 1).double()
        out = kernel_integral(graph, basis, values, one).flatten().numpy()
        errors.append(np.abs(out / (np.pi * radius**2 * targets[:, 0] / 3) - 1).mean())
    assert np.polyfit(np.log(sizes), np.log(errors), 1)[0] < -1.8
    assert errors[-1] < 2e-4


def test_the_layer_is_a_sum_of_edge_matrices():
    torch.manual_seed(0)
    layer = KernelIntegral(2, [5], 3).double()
    graph = Graph(np.array([0, 2, 3]), np.array([0, 1, 0], np.int32), 2)
    attributes, weights, values = (torch.randn(s).double() for s in [(1, 3, 2), (1, 3), (1, 2, 3)])
    hidden = torch.cat([layer.basis(attributes[0]), torch.ones(3, 1)], dim=1)
    kernels = (hidden @ layer.matrices.view(6, 9)).view(3, 3, 3)
    sent = [weights[0, e] * values[0, y] @ kernels[e] for e, y in enumerate([0, 1, 0])]
    expected = torch.stack([sent[0] + sent[1], sent[2]])
    torch.testing.assert_close(layer(graph, attributes, weights, values)[0], expected)
