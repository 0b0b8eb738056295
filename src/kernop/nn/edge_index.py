"""From PyTorch Geometric's `edge_index` to a `Graph`, once for as long as the tensor lives."""

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from kernop.errors import KernopError
from kernop.integral import Graph, to_device
from kernop.integral.device import kept

_SORTED = WeakTensorKeyDictionary()


class SortedEdges:
    """The edges in the order of their targets. Making them waits for the tensor's device."""

    def __init__(self, edge_index: Int[Tensor, "2 edge"]) -> None:
        self.original, self.version = edge_index.clone(), _version(edge_index)
        order = torch.argsort(edge_index[1], stable=True)
        self.sources, self.targets = edge_index[:, order].long().cpu().numpy()
        self._order = order.cpu().numpy()
        self._graph: Graph | None = None

    def order(self, like: Tensor) -> Int[Tensor, " edge"]:
        return kept(self, like.device, lambda: to_device(self._order, like))

    def graph(self, source_count: int, target_count: int) -> Graph:
        counts, graph = (source_count, target_count), self._graph
        if graph is None or (graph.source_count, graph.target_count) != counts:
            for nodes, count in zip((self.sources, self.targets), counts, strict=True):
                if len(nodes) and not 0 <= nodes.min() <= nodes.max() < count:
                    raise KernopError(
                        f"edge_index names nodes {nodes.min()} to {nodes.max()}, but there are "
                        f"{count}. Nodes count from 0; give `size` for a bipartite graph."
                    )
            offsets = np.searchsorted(self.targets, np.arange(target_count + 1))
            graph = self._graph = Graph(offsets, self.sources.astype(np.int32), source_count)
        return graph

    def describe(self, edge_index: Tensor) -> bool:
        """Whether the tensor is unchanged. On a GPU its version tells, without waiting."""
        if edge_index.shape != self.original.shape or edge_index.device != self.original.device:
            return False
        if edge_index.is_cpu or self.version is None:
            return torch.equal(edge_index, self.original)
        if _version(edge_index) != self.version:
            return False
        torch._assert_async(
            (edge_index == self.original).all(),
            "edge_index was changed through .data or outside torch. Pass a new tensor.",
        )
        return True


def sorted_edges(edge_index: Int[Tensor, "2 edge"]) -> SortedEdges:
    edges = _SORTED.get(edge_index)
    if edges is None or not edges.describe(edge_index):
        edges = _SORTED[edge_index] = SortedEdges(edge_index)
    return edges


def _version(tensor: Tensor) -> int | None:
    return None if tensor.is_inference() else tensor._version
