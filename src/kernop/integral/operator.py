"""The one entry to the primitive."""

import torch
from jaxtyping import Float
from torch import Tensor

from kernop.errors import KernopError
from kernop.integral.fused import fused_integral
from kernop.integral.graph import Graph
from kernop.integral.reference import reference_integral


def kernel_integral(
    graph: Graph,
    basis: Float[Tensor, "#copy row basis"],
    values: Float[Tensor, "copy source channel"],
    matrices: Float[Tensor, "basis channel out"],
) -> Float[Tensor, "copy target out"]:
    """Integrate the kernel κ(x, y) = Σ_k h_k(x, y) A_k against v, never forming κ:

        z[x, k, :] = Σ_y h_k(x, y) v[y, :]        out[x] = Σ_k z[x, k, :] A_k

    `basis` is h, quadrature weights and window included. Copies share the graph, and the basis
    too if it has one copy. Costs E·H·n + N·H·n·m multiply-adds for E edges, N targets, H basis
    functions, n channels in and m out. Memory beyond arguments and result is bounded.
    """
    rows = len(graph.sources) if graph.rows is None else basis.shape[1]
    expected = (rows, len(matrices)), (graph.source_count, matrices.shape[1])
    if (basis.shape[1:], values.shape[1:]) != expected or len(basis) not in (1, len(values)):
        raise KernopError(
            f"This graph and these matrices need a basis of shape (1 or copies, *{expected[0]}) "
            f"and values of shape (copies, *{expected[1]}), "
            f"not {tuple(basis.shape)} and {tuple(values.shape)}."
        )
    fusable = (
        values.device.type == "cpu"
        and basis.dtype == values.dtype == matrices.dtype in (torch.float32, torch.float64)
        and min(len(graph.sources), values.numel(), matrices.numel()) > 0
    )
    return (fused_integral if fusable else reference_integral)(graph, basis, values, matrices)
