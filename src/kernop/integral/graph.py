"""The edges that an integral runs over."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Int32, Int64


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

    @classmethod
    def join(cls, graphs: Sequence[Self], row_count: int = 0) -> Self:
        """The disjoint union. Each graph's `rows` come `row_count` after those of the last."""
        if len(graphs) == 1:
            return graphs[0]
        offsets, sources, rows = [np.zeros(1, np.int64)], [], []
        edge_count = source_count = 0
        for index, graph in enumerate(graphs):
            offsets.append(graph.offsets[1:] + edge_count)
            sources.append(graph.sources + source_count)
            if graph.rows is not None:
                rows.append(graph.rows + index * row_count)
            edge_count += len(graph.sources)
            source_count += graph.source_count
        joined_rows = np.concatenate(rows) if rows else None
        return cls(np.concatenate(offsets), np.concatenate(sources), source_count, joined_rows)
