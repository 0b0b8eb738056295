"""The kernel integral on the CPU: Numba sums over neighbours, torch multiplies by the matrices."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import pad

from kernop.integral import loops
from kernop.integral.chunked import Sums, chunked_integral
from kernop.integral.graph import Graph
from kernop.integral.reference import reference_integral
from kernop.integral.threads import cores
from kernop.integral.tiles import DOT_WIDTH, tile_shape

_TALLEST_TILE = 6
_NO_PLACES = np.empty((0, 3), np.int64)


def fused_integral(
    graph: Graph,
    basis: Float[Tensor, "#copy row basis"],
    values: Float[Tensor, "copy source channel"],
    matrices: Float[Tensor, "basis channel out"] | None = None,
) -> Float[Tensor, "copy target out"]:
    """Pad the basis and the channels with zeros to whole tiles, and integrate."""
    size, channels = basis.shape[2], values.shape[2]
    learnt = basis.requires_grad and torch.is_grad_enabled()
    more_basis = -size % (DOT_WIDTH if learnt else 1 if size <= _TALLEST_TILE else 4)
    more_channels = -channels % DOT_WIDTH
    if more_basis or more_channels:
        if matrices is None:
            return reference_integral(graph, basis, values)
        matrices = pad(matrices, (0, 0, 0, more_channels, 0, more_basis))
    if more_basis:
        basis = pad(basis, (0, more_basis))
    if more_channels:
        values = pad(values, (0, more_channels))
    return chunked_integral(NumbaSums, graph, basis, values, matrices)


def _flat(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy().reshape(-1)


class NumbaSums(Sums):
    # The sums of a chunk stay in the last-level cache, but a chunk is never so short that reading
    # the matrices outweighs multiplying by them.
    chunk_bytes, fewest = 2**23, 112

    def __init__(self, graph: Graph, basis: Tensor, values: Tensor) -> None:
        super().__init__(graph, basis, values)
        (_, sources, channels), size = values.shape, basis.shape[2]
        self.edges, self.h, self.v = graph.edges, _flat(basis), _flat(values)
        self.sizes = loops.Sizes(size, channels, basis.stride(0) * (len(basis) > 1), sources)
        self.tile = tile_shape(size if size <= _TALLEST_TILE else 4, 8 if channels % 16 else 16)
        self.work = self.length * self.width * (1 + len(graph.sources) // graph.target_count)

    def gather(self, chunk: slice, z: Tensor) -> None:
        with cores(self.work) as parts:
            bounds = loops.cut(self.edges[0], chunk.start, chunk.stop, parts)
            self._sweep(self.v, z, bounds, _NO_PLACES, self.v, False)

    def correlate(self, chunk: slice, dz: Tensor, dh: Tensor) -> None:
        with cores(self.work) as parts:
            bounds = loops.cut(self.edges[0], chunk.start, chunk.stop, parts)
            loops.correlate(self.edges, self.sizes, _flat(dh), self.v, _flat(dz), bounds)

    def pull_back(
        self, gradient: Tensor, matrices: Tensor | None, dh: Tensor | None, dv: Tensor | None
    ) -> None:
        total = None if dv is None else _flat(dv.zero_())
        for chunk, dz in self.through_sums(gradient, matrices, dh):
            if total is not None:
                self._scatter(chunk, dz, total)

    def _scatter(self, chunk: slice, dz: Tensor, dv: np.ndarray) -> None:
        with cores(self.work) as parts:
            bounds = loops.cut(self.edges[0], chunk.start, chunk.stop, parts)
            places, length = loops.separate(self.edges, self.sizes, bounds)
            spare = np.zeros(length, dv.dtype)
            self._sweep(dv, dz, bounds, places, spare, True)
        for low, high, at in places.tolist():
            if at >= 0:
                dv[low:high] += spare[at : at + high - low]

    def _sweep(self, v: np.ndarray, z: Tensor, *plan: Any) -> None:
        loops.sweep(self.tile, self.edges, self.sizes, self.h, v, _flat(z), *plan)
