"""The kernel integral on a GPU: Triton sums over neighbours, torch multiplies by the matrices."""

from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from kernop.integral import gpu_loops
from kernop.integral.chunked import Sums, chunked_integral
from kernop.integral.graph import DeviceGraph, Graph

WIDEST_NARROW = 8  # basis functions; `dot` pads them to 16


def triton_integral(
    graph: Graph,
    basis: Float[Tensor, "#copy row basis"],
    values: Float[Tensor, "copy source channel"],
    matrices: Float[Tensor, "basis channel out"] | None = None,
) -> Float[Tensor, "copy target out"]:
    return chunked_integral(TritonSums, graph, basis, values, matrices)


class TritonSums(Sums):
    chunk_bytes = 2**28

    @property
    def edges(self) -> DeviceGraph:
        return self.graph.on(self.values)

    def gather(self, chunk: slice, z: Tensor) -> None:
        edges, (copies, rows, size), channels = self.edges, self.basis.shape, self.values.shape[2]
        arrays = edges.offsets, edges.sources, edges.rows, self.basis, self.values, z
        counts = self.targets, edges.source_count, rows * (copies > 1)
        if size > WIDEST_NARROW:
            tiles = self._dot_tiles()
            programs = len(z) * -(-size // tiles["K"]) * -(-channels // tiles["C"])
            self._launch(gpu_loops.gather_wide, programs, *arrays, chunk.start, *counts, **tiles)
        else:
            k, c = _power_of_two(size), min(64, _power_of_two(channels))
            # A thread follows one item and holds up to 16 sums; more would spill its registers.
            items = min(128, 512 // c, 2048 // (k * c))
            programs = -(-len(z) // items) * -(-channels // c)
            arguments = *arrays, chunk.start, len(z), *counts
            self._launch(
                gpu_loops.gather_narrow, programs, *arguments, K=k, C=c, ITEMS=items, EDGES=4
            )

    def correlate(self, chunk: slice, dz: Tensor, dh: Tensor) -> None:
        edges, tiles = self.edges, self._dot_tiles()
        arrays = edges.offsets, edges.sources, self.values, dz, dh
        counts = (
            self.targets,
            edges.source_count,
            len(edges.sources),
            self.edges_before(chunk.start),
        )
        programs = len(dz) * -(-dh.shape[1] // tiles["K"])
        self._launch(gpu_loops.correlate, programs, *arrays, chunk.start, *counts, **tiles)

    def pull_back(
        self, gradient: Tensor, matrices: Tensor | None, dh: Tensor | None, dv: Tensor | None
    ) -> None:
        """dv[y] = Σ_k (Σ_x h_k(x, y) gradient[x]) A_kᵀ is itself an integral, on reversed edges.

        So it needs no atomic additions, and an edge reads m numbers in place of the H·n of dz.
        """
        if dh is not None:
            for _ in self.through_sums(gradient, matrices, dh):
                pass
        if dv is not None:
            reverse = _Reversed(self.graph, self.basis, gradient.unflatten(0, (len(dv), -1)))
            reverse.integrate(None if matrices is None else matrices.mT, dv.flatten(0, 1))

    def _dot_tiles(self) -> dict[str, Any]:
        single = self.values.dtype == torch.float32
        tf32 = single and torch.backends.cuda.matmul.fp32_precision == "tf32"
        widths = self.basis.shape[2], self.values.shape[2]
        k, c = (min(64 if single else 32, max(16, _power_of_two(width))) for width in widths)
        return {
            "K": k,
            "C": c,
            "EDGES": 32 if tf32 else 16,
            "PRECISION": "tf32" if tf32 else "ieee",
            "num_warps": max(1, k * c // 1024),
        }

    def _launch(self, kernel: Any, programs: int, *arguments: Any, **tiles: Any) -> None:
        widths = {"SIZE": self.basis.shape[2], "CHANNELS": self.values.shape[2]}
        with torch.cuda.device_of(self.values):
            kernel[(programs,)](*arguments, **widths, **tiles, enable_fp_fusion=True)


class _Reversed(TritonSums):
    @property
    def targets(self) -> int:
        return self.graph.source_count

    @property
    def edges(self) -> DeviceGraph:
        return super().edges.reverse


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
