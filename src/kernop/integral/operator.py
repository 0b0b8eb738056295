"""The one entry to the primitive."""

import os
from collections.abc import Callable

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
    matrices: Float[Tensor, "basis channel out"] | None = None,
) -> Float[Tensor, "copy target out"]:
    """Integrate the kernel κ(x, y) = Σ_k h_k(x, y) A_k against v, never forming κ:

        z[x, k, :] = Σ_y h_k(x, y) v[y, :]        out[x] = Σ_k z[x, k, :] A_k

    `basis` is h, quadrature weights and window included. Copies share the graph, and the basis
    too if it has one copy. Costs E·H·n + N·H·n·m multiply-adds for E edges, N targets, H basis
    functions, n channels in and m out. Memory beyond arguments and result is bounded.

    Without `matrices` the basis has one function, and the result is z: a sparse matrix product.
    """
    size, channels = (1, values.shape[-1]) if matrices is None else matrices.shape[:2]
    rows = len(graph.sources) if graph.rows is None else basis.shape[1]
    expected = (rows, size), (graph.source_count, channels)
    if (basis.shape[1:], values.shape[1:]) != expected or len(basis) not in (1, len(values)):
        raise KernopError(
            f"This graph and these matrices need a basis of shape (1 or copies, *{expected[0]}) "
            f"and values of shape (copies, *{expected[1]}), "
            f"not {tuple(basis.shape)} and {tuple(values.shape)}."
        )
    tensors = [basis, values] if matrices is None else [basis, values, matrices]
    if any(tensor.device != values.device for tensor in tensors):
        raise KernopError(
            f"The basis, values and matrices are on {', '.join(str(t.device) for t in tensors)}. "
            "Move them to one device."
        )
    fusable = (
        values.dtype in (torch.float32, torch.float64)
        and len(graph.sources) > 0
        and all(tensor.dtype == values.dtype and tensor.numel() > 0 for tensor in tensors)
    )
    integral = fastest_on(values.device) if fusable else reference_integral
    return integral(graph, basis, values, matrices)


def fastest_on(device: torch.device) -> Callable[[Graph, Tensor, Tensor, Tensor | None], Tensor]:
    """The Triton kernels have yet to pass on a real GPU, so they run only where asked for."""
    if device.type == "cuda" and os.environ.get("KERNOP_TRITON") == "1":
        from kernop.integral.gpu import triton_integral

        return triton_integral
    return fused_integral if device.type == "cpu" else reference_integral
