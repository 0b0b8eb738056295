"""The kernel integral on the CPU: Numba sums over neighbours, torch multiplies by the matrices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import pad

from kernop.integral import loops
from kernop.integral.graph import Graph
from kernop.integral.reference import reference_integral
from kernop.integral.threads import cores
from kernop.integral.tiles import DOT_WIDTH, tile_shape

# The sums z of one chunk of targets stay in the last-level cache, but a chunk is never so short
# that reading the matrices outweighs multiplying by them.
CHUNK_BYTES = 2**23
FEWEST_TARGETS = 112
_TALLEST_TILE = 6
_NO_PLACES = np.empty((0, 3), np.int64)


def fused_integral(
    graph: Graph,
    basis: Float[Tensor, "#copy row basis"],
    values: Float[Tensor, "copy source channel"],
    matrices: Float[Tensor, "basis channel out"],
) -> Float[Tensor, "copy target out"]:
    """Pad the basis and the channels with zeros to whole tiles, and integrate."""
    size, channels, _ = matrices.shape
    learnt = basis.requires_grad and torch.is_grad_enabled()
    more_basis = -size % (DOT_WIDTH if learnt else 1 if size <= _TALLEST_TILE else 4)
    more_channels = -channels % DOT_WIDTH
    if more_basis:
        basis = pad(basis, (0, more_basis))
    if more_channels:
        values = pad(values, (0, more_channels))
    if more_basis or more_channels:
        matrices = pad(matrices, (0, 0, 0, more_channels, 0, more_basis))
    return _Integral.apply(graph, basis.contiguous(), values.contiguous(), matrices)


def _flat(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy().reshape(-1)


class _Sums:
    """The loops over one graph's edges, a chunk of targets at a time."""

    def __init__(self, graph: Graph, basis: Tensor, values: Tensor) -> None:
        (copies, sources, channels), size = values.shape, basis.shape[2]
        self.edges = graph.edges
        self.sizes = loops.Sizes(size, channels, basis.stride(0) * (len(basis) > 1), sources)
        self.tile = tile_shape(size if size <= _TALLEST_TILE else 4, 8 if channels % 16 else 16)
        self.basis, self.values = _flat(basis), _flat(values)
        self.items, self.width = copies * graph.target_count, size * channels
        longest = max(FEWEST_TARGETS, CHUNK_BYTES // (self.width * values.element_size()))
        self.length = -(-self.items // -(-self.items // longest))
        self.work = self.length * self.width * (1 + len(graph.sources) // graph.target_count)

    def chunks(self) -> Iterator[slice]:
        for start in range(0, self.items, self.length):
            yield slice(start, min(start + self.length, self.items))

    def gather(self, chunk: slice, z: Tensor) -> None:
        with cores(self.work) as parts:
            bounds = loops.cut(self.edges[0], chunk.start, chunk.stop, parts)
            self._sweep(self.values, z, bounds, _NO_PLACES, self.values, False)

    def scatter(self, chunk: slice, dz: Tensor, dv: np.ndarray) -> None:
        with cores(self.work) as parts:
            bounds = loops.cut(self.edges[0], chunk.start, chunk.stop, parts)
            places, length = loops.separate(self.edges, self.sizes, bounds)
            spare = np.zeros(length, dv.dtype)
            self._sweep(dv, dz, bounds, places, spare, True)
        for low, high, at in places.tolist():
            if at >= 0:
                dv[low:high] += spare[at : at + high - low]

    def correlate(self, chunk: slice, dz: Tensor, dh: np.ndarray) -> None:
        with cores(self.work) as parts:
            bounds = loops.cut(self.edges[0], chunk.start, chunk.stop, parts)
            loops.correlate(self.edges, self.sizes, dh, self.values, _flat(dz), bounds)

    def _sweep(self, v: np.ndarray, z: Tensor, *plan: Any) -> None:
        loops.sweep(self.tile, self.edges, self.sizes, self.basis, v, _flat(z), *plan)


class _Integral(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: Graph, basis: Tensor, values: Tensor, matrices: Tensor) -> Tensor:
        sums = _Sums(graph, basis, values)
        stacked = matrices.flatten(0, 1)
        z = values.new_empty(sums.length, sums.width)
        out = values.new_empty(len(values), graph.target_count, stacked.shape[1])
        for chunk in sums.chunks():
            sums.gather(chunk, z)
            torch.mm(z[: chunk.stop - chunk.start], stacked, out=out.flatten(0, 1)[chunk])
        ctx.graph = graph
        keep = sums.length == sums.items and z.nbytes <= CHUNK_BYTES
        ctx.save_for_backward(basis, values, matrices, z if keep else None)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, kept = ctx.saved_tensors
        graph, (basis, values, matrices), needed = ctx.graph, inputs, ctx.needs_input_grad[1:]
        if torch.is_grad_enabled():
            return None, *_differentiable_gradients(graph, inputs, needed, gradient)
        sums = _Sums(graph, basis, values)
        stacked, gradient = matrices.flatten(0, 1), gradient.flatten(0, 1).contiguous()
        edge_shape = len(values), len(graph.sources), basis.shape[2]
        dh = basis.new_empty(edge_shape) if needed[0] else None
        dv = torch.zeros_like(values) if needed[1] else None
        da = stacked.new_empty(stacked.shape) if needed[2] else None
        buffer = values.new_empty(sums.length, sums.width)
        for chunk in sums.chunks():
            z = buffer[: chunk.stop - chunk.start]
            if da is not None:
                if kept is None:
                    sums.gather(chunk, z)
                da.addmm_((z if kept is None else kept).T, gradient[chunk], beta=chunk.start > 0)
            if dh is not None or dv is not None:
                torch.mm(gradient[chunk], stacked.T, out=z)
            if dh is not None:
                sums.correlate(chunk, z, _flat(dh))
            if dv is not None:
                sums.scatter(chunk, z, _flat(dv))
        if dh is not None:
            dh = dh.sum_to_size(len(basis), *edge_shape[1:])
            if graph.rows is not None:
                dh = torch.zeros_like(basis).index_add_(1, torch.from_numpy(graph.rows), dh)
        return None, dh, dv, None if da is None else da.view(matrices.shape)


def _differentiable_gradients(
    graph: Graph, inputs: list[Tensor], needed: tuple[bool, ...], gradient: Tensor
) -> list[Tensor | None]:
    """The gradients by way of the reference, for those who differentiate them again."""
    # Views, so that no gradient flows from one input to another that it was computed from.
    inputs = [tensor.view_as(tensor) for tensor in inputs]
    wanted = [tensor for tensor, need in zip(inputs, needed, strict=True) if need]
    out = reference_integral(graph, *inputs)
    found = iter(torch.autograd.grad(out, wanted, gradient, create_graph=True))
    return [next(found) if need else None for need in needed]
