"""A kernel integral whose kernel is a network of each edge's attributes."""

import itertools
from collections.abc import Callable, Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from kernop.integral import Graph, kernel_integral


class KernelIntegral(torch.nn.Module):
    """v ↦ Σ_y w(x, y) v(y) κ(e(x, y)), for a dense network κ whose output is a matrix.

    The last hidden layer and a constant are the basis of the integral, which is fastest if
    together they are a multiple of 8.
    """

    def __init__(
        self,
        attributes: int,
        hidden: Sequence[int],
        channels: int,
        activation: type[torch.nn.Module] = torch.nn.GELU,
    ) -> None:
        super().__init__()
        pairs = itertools.pairwise([attributes, *hidden])
        layers = (layer for pair in pairs for layer in (torch.nn.Linear(*pair), activation()))
        self.basis = torch.nn.Sequential(*layers)
        rows = (hidden[-1] + 1) * channels
        self.matrices = torch.nn.Parameter(torch.randn(rows, channels) / rows**0.5)

    def bind(
        self,
        graph: Graph,
        attributes: Float[Tensor, "#copy edge attribute"],
        weights: Float[Tensor, "#copy edge"],
    ) -> Callable[[Float[Tensor, "copy source channel"]], Float[Tensor, "copy target channel"]]:
        """The integral as a function of v, with the basis computed once."""
        weights = weights[..., None]
        hidden = self.basis(attributes) * weights
        basis = torch.cat([hidden, weights.expand(len(hidden), -1, -1)], dim=2)
        matrices = self.matrices.unflatten(0, (basis.shape[2], -1))
        return lambda values: kernel_integral(graph, basis, values, matrices)

    def forward(self, graph: Graph, attributes: Tensor, weights: Tensor, values: Tensor) -> Tensor:
        return self.bind(graph, attributes, weights)(values)
