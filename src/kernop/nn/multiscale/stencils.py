"""Stencils between sets of nodes, and within a level: κ(x, y) = Σ_k h_k(y − x) A_k for fixed h."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.sparse import csr_array

from kernop.geometry.lattice import Level, ball
from kernop.geometry.sparse import transposition
from kernop.geometry.symmetry import Matrix
from kernop.integral import Graph
from kernop.integral.program import Stencil


def resampling(matrix: csr_array, training: bool) -> Stencil:
    forward = Stencil.of_matrix(matrix, False)
    if not training:
        return forward
    back, order = _reversed(forward.graph)
    return Stencil(forward.graph, forward.basis, Stencil(back, forward.basis.take(order, axis=0)))


def transfers(up: csr_array, down: Float[np.ndarray, " entry"]) -> tuple[Stencil, Stencil]:
    """Up and down between two levels. Each runs on the edges of the other's gradient."""
    graph = Stencil.of_matrix(up, False).graph
    back, order = _reversed(graph)
    rising, falling = up.data[:, None], down[:, None]
    return (
        Stencil(graph, rising, Stencil(back, rising.take(order, axis=0))),
        Stencil(back, falling.take(order, axis=0), Stencil(graph, falling)),
    )


def _reversed(graph: Graph) -> tuple[Graph, np.ndarray]:
    offsets, sources, order = transposition(graph.offsets, graph.sources, graph.source_count)
    return Graph(offsets, sources, graph.target_count), order


def basis(offsets: Float[np.ndarray, "offset dim"]) -> Float[np.ndarray, "offset basis"]:
    """The node itself, the mean of its neighbours and their gradient, each of norm 1."""
    squares = np.vecdot(offsets, offsets)[:, None]
    near = (squares > 0) / np.maximum(squares, 1)
    columns = [squares == 0, near, offsets * near]
    if offsets.shape[1] == 1:
        columns.append(offsets * (squares - 2) * near)
    table = np.concatenate(columns, axis=1)
    return (table / np.linalg.norm(table, axis=0)).astype(np.float32)


class Within:
    """The edges of each level. Their rows in the basis are by occupancy, then by offset."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self.offsets = ball(levels[0].lattice.dim)
        count, occupancies, self.graphs = len(self.offsets), [np.ones(1, np.float32)], []
        for level in levels:
            partial = level.occupancy < 1
            rows = partial * (partial.cumsum() + sum(map(len, occupancies)) - 1) * count
            occupancies.append(level.occupancy[partial].astype(np.float32))
            neighbours = level.neighbours(self.offsets)
            edges = np.flatnonzero(neighbours >= 0)
            targets, sources = edges // count, neighbours.take(edges)
            kinds, starts = (
                edges - count * targets,
                edges.searchsorted(count * np.arange(len(level) + 1)),
            )
            both_ways = rows.take(sources) + kinds, rows.take(targets) + (count - 1) - kinds
            self.graphs.append(
                [Graph(starts, sources, len(level), r.astype(np.int32)) for r in both_ways]
            )
        self.occupancies = np.concatenate(occupancies)

    def stencils(self, turn: Matrix) -> dict[str, Stencil]:
        """Those of the turned domain: it has the same edges, with turned offsets."""
        turned = basis(self.offsets @ turn.T)
        table = np.multiply.outer(self.occupancies, turned).reshape(-1, turned.shape[1])
        return {
            f"within {level}": Stencil(forward, table, Stencil(backward, table))
            for level, (forward, backward) in enumerate(self.graphs)
        }
