"""The edges that an integral runs over."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from jaxtyping import Int, Int32, Int64
from torch import Tensor

from kernop.integral.device import kept, to_device


@dataclass(frozen=True, eq=False)
class DeviceGraph:
    """A `Graph` as tensors. What follows from them is computed on their device, and kept."""

    offsets: Int64[Tensor, " target_bound"]
    sources: Int32[Tensor, " edge"]
    source_count: int
    rows: Int[Tensor, " edge"] | None

    @property
    def targets(self) -> Int64[Tensor, " edge"]:
        return kept(self, "targets", self._targets)

    @property
    def reverse(self) -> "DeviceGraph":
        """Every edge turned round, with the row of the basis that it had."""
        return kept(self, "reverse", self._reverse)

    def _targets(self) -> Tensor:
        return torch.repeat_interleave(self.offsets.diff(), output_size=len(self.sources))

    def _reverse(self) -> "DeviceGraph":
        ends, order = self.sources.sort(stable=True)
        nodes = torch.arange(self.source_count + 1, dtype=ends.dtype, device=ends.device)
        sources = torch.searchsorted(self.offsets[1:], order, right=True, out_int32=True)
        rows = order if self.rows is None else self.rows[order]
        return DeviceGraph(torch.searchsorted(ends, nodes), sources, len(self.offsets) - 1, rows)


@dataclass(frozen=True, eq=False)
class Graph:
    """Edges from sources to targets; those of target x are `offsets[x]` to `offsets[x + 1]`.

    Edge e reads row `rows[e]` of the basis, so edges of one kind (one offset on a lattice) share
    their basis values. Without `rows`, each edge has a row of its own.
    """

    offsets: Int64[np.ndarray, " target_bound"]
    sources: Int32[np.ndarray, " edge"]
    source_count: int
    rows: Int32[np.ndarray, " edge"] | None = None

    @property
    def target_count(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The arrays as the compiled loops take them."""
        return self.offsets, self.sources, np.empty(0, np.int32) if self.rows is None else self.rows

    @cached_property
    def degrees(self) -> Int64[np.ndarray, " target"]:
        return np.diff(self.offsets)

    @cached_property
    def targets(self) -> Int64[np.ndarray, " edge"]:
        return np.repeat(np.arange(self.target_count), self.degrees)

    def on(self, like: Tensor) -> DeviceGraph:
        """The graph on the device of `like`, to which it is copied once."""

        def copied() -> DeviceGraph:
            offsets, sources = to_device(self.offsets, like), to_device(self.sources, like)
            rows = None if self.rows is None else to_device(self.rows, like)
            return DeviceGraph(offsets, sources, self.source_count, rows)

        return kept(self, like.device, copied)

    @classmethod
    def join(cls, graphs: Sequence[Self], row_count: int | Sequence[int] = 0) -> Self:
        """The disjoint union, for bases of `row_count` rows each that are joined likewise."""
        if len(graphs) == 1:
            return graphs[0]
        offsets, sources, rows = [np.zeros(1, np.int64)], [], []
        edge_count = source_count = first_row = 0
        counts = np.broadcast_to(row_count, len(graphs)).tolist()
        for graph, count in zip(graphs, counts, strict=True):
            offsets.append(graph.offsets[1:] + edge_count)
            sources.append(graph.sources + source_count)
            if graph.rows is not None:
                rows.append(graph.rows + first_row)
            first_row += count
            edge_count += len(graph.sources)
            source_count += graph.source_count
        joined_rows = np.concatenate(rows) if rows else None
        return cls(np.concatenate(offsets), np.concatenate(sources), source_count, joined_rows)
