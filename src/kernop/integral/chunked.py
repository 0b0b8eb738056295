"""The integral and its gradients from compiled sums over neighbours, a chunk of targets at a time.

Item b * targets + x is target x of copy b. Matrix products are left to torch.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from kernop.integral.graph import Graph
from kernop.integral.reference import reference_integral


class Sums(ABC):
    """The loops over one graph's edges, for a contiguous basis and values.

    The sums z of a chunk take up to `chunk_bytes`, unless it would then have under `fewest` items.
    """

    chunk_bytes: int
    fewest = 1

    def __init__(self, graph: Graph, basis: Tensor, values: Tensor) -> None:
        self.graph, self.basis, self.values = graph, basis, values
        self.items, self.width = len(values) * self.targets, basis.shape[2] * values.shape[2]
        longest = max(self.fewest, self.chunk_bytes // (self.width * values.element_size()))
        self.length = -(-self.items // -(-self.items // longest))

    @property
    def targets(self) -> int:
        return self.graph.target_count

    @abstractmethod
    def gather(self, chunk: slice, z: Tensor) -> None:
        """Write z[x, k, c] = Σ_y h[(x, y), k] v[y, c]."""

    @abstractmethod
    def correlate(self, chunk: slice, dz: Tensor, dh: Tensor) -> None:
        """Write dh[(x, y), k] = Σ_c dz[x, k, c] v[y, c], for the edges of the chunk."""

    @abstractmethod
    def pull_back(
        self, gradient: Tensor, matrices: Tensor | None, dh: Tensor | None, dv: Tensor | None
    ) -> None:
        """Write the gradients of the basis and the values, where they are wanted."""

    def chunks(self, whole: Tensor | None = None) -> Iterator[tuple[slice, Tensor]]:
        """Each chunk with its rows of `whole`, or with room for its sums that all chunks share."""
        room = self.values.new_empty(self.length, self.width) if whole is None else whole
        for start in range(0, self.items, self.length):
            chunk = slice(start, min(start + self.length, self.items))
            yield chunk, room[: chunk.stop - start] if whole is None else room[chunk]

    def integrate(self, matrices: Tensor | None, out: Float[Tensor, "item out"]) -> Tensor | None:
        """Write the integral. Gives the sums if they are few enough to keep for the gradient."""
        stacked = None if matrices is None else matrices.flatten(0, 1)
        for chunk, z in self.chunks(out if stacked is None else None):
            self.gather(chunk, z)
            if stacked is not None:
                torch.mm(z, stacked, out=out[chunk])
        keep = stacked is not None and len(z) == self.items and z.nbytes <= self.chunk_bytes
        return z if keep else None

    def matrices_gradient(self, gradient: Tensor, sums: Tensor | None) -> Tensor:
        da = gradient.new_empty(self.width, gradient.shape[1])
        for chunk, z in self.chunks(sums):
            if sums is None:
                self.gather(chunk, z)
            da.addmm_(z.T, gradient[chunk], beta=int(chunk.start > 0))
        return da.unflatten(0, (self.basis.shape[2], -1))

    def through_sums(
        self, gradient: Tensor, matrices: Tensor | None, dh: Tensor | None
    ) -> Iterator[tuple[slice, Tensor]]:
        """Each chunk with the gradient of its sums, writing that of the basis on the way."""
        stacked = None if matrices is None else matrices.flatten(0, 1)
        own_rows = self.graph.rows is None and len(self.basis) == len(self.values)
        if dh is not None and not own_rows:
            dh.zero_()
        for chunk, dz in self.chunks(gradient if stacked is None else None):
            if stacked is not None:
                torch.mm(gradient[chunk], stacked.T, out=dz)
            if dh is not None:
                first, last = self.edges_before(chunk.start), self.edges_before(chunk.stop)
                rows = dh.flatten(0, 1)
                each = rows[first:last] if own_rows else dh.new_empty(last - first, dh.shape[2])
                self.correlate(chunk, dz, each)
                if not own_rows:
                    rows.index_add_(0, self._rows(first, last), each)
            yield chunk, dz

    def edges_before(self, item: int) -> int:
        copy, target = divmod(item, self.targets)
        return copy * len(self.graph.sources) + int(self.graph.offsets[target])

    def _rows(self, first: int, last: int) -> Tensor:
        """The row that each of these edges reads, both counted through all copies."""
        edges = torch.arange(first, last, device=self.basis.device)
        rows = self.graph.on(edges).rows
        copy, edge = edges // len(self.graph.sources), edges % len(self.graph.sources)
        return copy % len(self.basis) * self.basis.shape[1] + (edge if rows is None else rows[edge])


def chunked_integral(
    kind: type[Sums], graph: Graph, basis: Tensor, values: Tensor, matrices: Tensor | None
) -> Float[Tensor, "copy target out"]:
    return _Integral.apply(kind, graph, basis.contiguous(), values.contiguous(), matrices)


class _Integral(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kind: type[Sums], graph: Graph, *inputs: Any) -> Tensor:
        basis, values, matrices = inputs
        width = (values if matrices is None else matrices).shape[2]
        out = values.new_empty(len(values), graph.target_count, width)
        z = kind(graph, basis, values).integrate(matrices, out.flatten(0, 1))
        ctx.kind, ctx.graph = kind, graph
        ctx.save_for_backward(*inputs, z)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, z = ctx.saved_tensors
        graph, (basis, values, matrices), needed = ctx.graph, inputs, ctx.needs_input_grad[2:]
        if torch.is_grad_enabled():
            return None, None, *_differentiable_gradients(graph, inputs, needed, gradient)
        sums, gradient = ctx.kind(graph, basis, values), gradient.flatten(0, 1).contiguous()
        dh = torch.empty_like(basis) if needed[0] else None
        dv = torch.empty_like(values) if needed[1] else None
        da = sums.matrices_gradient(gradient, z) if needed[2] else None
        if needed[0] or needed[1]:
            sums.pull_back(gradient, matrices, dh, dv)
        return None, None, dh, dv, da


def _differentiable_gradients(
    graph: Graph, inputs: list[Tensor], needed: tuple[bool, ...], gradient: Tensor
) -> list[Tensor | None]:
    """The gradients by way of the reference, for those who differentiate them again."""
    # Views, so that no gradient flows from one input to another that it was computed from.
    inputs = [x.view_as(x) if need else x for x, need in zip(inputs, needed, strict=True)]
    wanted = [tensor for tensor, need in zip(inputs, needed, strict=True) if need]
    out = reference_integral(graph, *inputs)
    found = iter(torch.autograd.grad(out, wanted, gradient, create_graph=True))
    return [next(found) if need else None for need in needed]
