"""The graph kernel network of Li et al. 2020 (arXiv 2003.03485)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from scipy.linalg import block_diag
from torch import Tensor

from kernop.geometry import Domain, Nodes, displacements, nystrom_nodes, radius_search
from kernop.geometry.frame import Frame
from kernop.geometry.lattice import Sampler
from kernop.integral import Graph
from kernop.nn.kernel import KernelIntegral
from kernop.nn.operator import Case, Operator, Turn, View, chunks, position_features
from kernop.nn.settings import GknSettings

CHUNK_NUMBERS = 2**24  # in the hidden layers of a chunk's edges


@dataclass(frozen=True)
class GknPlan:
    settings: GknSettings
    inputs: int
    outputs: int


class _Sources(NamedTuple):
    points: Float[np.ndarray, "node dim"]
    weights: Float[np.ndarray, " node"]


class _Edges(NamedTuple):
    graph: Graph
    offsets: Float[np.ndarray, "edge dim"]  # from target to source, in radii
    weights: Float[np.ndarray, " edge"]


class _Points(NamedTuple):
    """Points that receive from the nodes."""

    features: Float[np.ndarray, "point feature"]
    edges: _Edges


class GraphKernelNetwork(Operator):
    """v ← σ(W v + ⨍_{B(x, r)} κ(x, y, a(x), a(y)) v(y) dy), T times with one κ and one W.

    The integral runs over m nodes. Every other point only receives (the Nyström extension), so a
    prediction at K points costs O(K).
    """

    def __init__(self, frame: Frame, plan: GknPlan) -> None:
        super().__init__()
        self.frame, self.plan, self.settings = frame, plan, plan.settings
        self.radius, width = self.settings.radius * frame.size, self.settings.channels
        activation = {"gelu": torch.nn.GELU, "relu": torch.nn.ReLU}[self.settings.activation]
        self.activation, self.position_blocks = activation(), 1 + any(frame.period)
        features = plan.inputs + self.position_blocks * frame.dim
        self.lift = torch.nn.Linear(features, width)
        attributes = features + plan.inputs + frame.dim
        self.kernel = KernelIntegral(attributes, self.settings.hidden, width, activation)
        self.root = torch.nn.Linear(width, width)
        self.project = torch.nn.Linear(width, plan.outputs)

    def draw(self, case: Case, rng: np.random.Generator) -> View:
        domain, nodes = case.domain, self._nodes(case, rng)
        # Where every point is a node, the kernel would only ever see the mesh's few offsets.
        moved = (
            len(nodes.indices) == len(domain)
            and domain.dim == self.frame.dim
            and self.settings.sampling == "stratified"
        )
        sources, own = self._sources(case, nodes, _jittered(domain, rng) if moved else None)
        if case.targets is domain and not moved:
            return View(nodes.indices, len(nodes.indices), 0, (own, None), nodes.weights)
        drawn = nystrom_nodes(case.targets, self.settings.nodes, rng=rng)
        queries = self._queries(case, sources, Sampler(domain), drawn.indices)
        return View(drawn.indices, len(drawn.indices), 0, (own, queries), drawn.weights)

    def views(self, case: Case) -> Iterator[View]:
        (sources, own), sampler = self._sources(case, self._nodes(case)), Sampler(case.domain)
        numbers = int(own.edges.graph.degrees.max()) * sum(self.settings.hidden)
        length = max(len(sources.points), CHUNK_NUMBERS // numbers)
        for chunk in chunks(len(case.targets), length):
            queries = self._queries(case, sources, sampler, chunk)
            count = len(queries.features)
            yield View(chunk, count, (count + len(own.features)) * numbers // 4, (own, queries))

    def forward(
        self, views: Sequence[View], turns: Sequence[Turn]
    ) -> Float[Tensor, "target output"]:
        nodes, queries = zip(*(view.content for view in views), strict=True)
        if any(queries):
            queries = tuple(each or own for own, each in zip(nodes, queries, strict=True))
        sets = [nodes, queries] if any(queries) else [nodes]
        shared = all(points.edges is each[0].edges for each in sets for points in each)
        features = [self._stacked(self._turned(each, turns), shared) for each in sets]
        integrals = [
            self._bind(each, turns, shared, features[0], targets)
            for each, targets in zip(sets, features, strict=True)
        ]
        states = [self.lift(each) for each in features]
        for _ in range(self.settings.iterations):
            states = [
                self._iterate(state, integral(states[0]))
                for state, integral in zip(states, integrals, strict=True)
            ]
        return self.project(states[-1]).flatten(0, 1)

    def _iterate(self, state: Tensor, integral: Tensor) -> Tensor:
        update = self.activation(self.root(state) + integral)
        return state + update if self.settings.residual else update

    def _bind(
        self,
        sets: Sequence[_Points],
        turns: Sequence[Turn],
        shared: bool,
        sources: Tensor,
        targets: Tensor,
    ) -> Callable[[Tensor], Tensor]:
        edges = [points.edges for points in sets]
        graph = edges[0].graph if shared else Graph.join([each.graph for each in edges])
        offsets = [
            e.offsets @ t.space.T.astype(np.float32) for e, t in zip(edges, turns, strict=True)
        ]
        ends = (
            torch.as_tensor(end, device=sources.device) for end in (graph.targets, graph.sources)
        )
        attributes = [
            self._stacked(offsets, shared),
            targets.index_select(1, next(ends)),
            sources[..., : self.plan.inputs].index_select(1, next(ends)),
        ]
        weights = self._stacked([each.weights for each in edges], shared)
        return self.kernel.bind(graph, torch.cat(attributes, dim=2), weights)

    def _turned(self, sets: Sequence[_Points], turns: Sequence[Turn]) -> list[np.ndarray]:
        return [
            points.features @ _feature_turn(turn, self.position_blocks)
            for points, turn in zip(sets, turns, strict=True)
        ]

    def _stacked(self, arrays: list[np.ndarray], shared: bool) -> Tensor:
        """Copies on one graph, or one copy on the union of the graphs."""
        stacked = np.stack(arrays) if shared else np.concatenate(arrays)[None]
        return torch.as_tensor(stacked).to(self.root.weight)

    def _nodes(self, case: Case, rng: np.random.Generator | None = None) -> Nodes:
        settings = self.settings
        return nystrom_nodes(case.domain, settings.nodes, method=settings.sampling, rng=rng)

    def _sources(
        self, case: Case, nodes: Nodes, moved: np.ndarray | None = None
    ) -> tuple[_Sources, _Points]:
        domain, average = case.domain, self.settings.average
        points = domain.points[nodes.indices] if moved is None else moved
        sources = _Sources(points, nodes.weights)
        if moved is None and len(points) == len(domain):
            edges = _full_edges(domain, self.radius, average)
        else:
            edges = _edges(domain, sources, points, self.radius, average)
        return sources, _Points(self._features(case, case.values[nodes.indices], points), edges)

    def _queries(
        self, case: Case, sources: _Sources, sampler: Sampler, which: np.ndarray | slice
    ) -> _Points:
        points = case.targets.points[which]
        edges = _edges(case.domain, sources, points, self.radius, self.settings.average)
        return _Points(self._features(case, case.values_at(which, sampler), points), edges)

    def _features(self, case: Case, values: np.ndarray, points: np.ndarray) -> np.ndarray:
        positions = position_features(self.frame, points)[: self.position_blocks]
        return np.concatenate([*case.rows(values), *positions], axis=1)


@lru_cache(maxsize=64)
def _feature_turn(turn: Turn, position_blocks: int) -> np.ndarray:
    blocks = [turn.inputs, turn.space.T, abs(turn.space.T)]
    return block_diag(*blocks[: 1 + position_blocks]).astype(np.float32)


def _jittered(domain: Domain, rng: np.random.Generator) -> Float[np.ndarray, "point dim"]:
    """Each point moved by up to half the spacing, and reflected back into the box."""
    points = domain.points + domain.spacing[:, None] * rng.uniform(-0.5, 0.5, domain.points.shape)
    return 2 * points.clip(*domain.bounds) - points


def _edges(
    domain: Domain, sources: _Sources, targets: np.ndarray, radius: float, average: str
) -> _Edges:
    """Weights that add up to 1 in each ball, unless it is empty."""
    found = radius_search(sources.points, targets, radius, period=domain.period)
    graph = Graph(found.offsets, found.sources, len(sources.points))
    ends = sources.points.take(graph.sources, axis=0), targets.repeat(graph.degrees, axis=0)
    offsets = (displacements(*ends, domain.period) / radius).astype(np.float32)
    weights = np.ones(len(offsets))
    if average == "windowed":
        window = np.maximum(1 - np.einsum("ed,ed->e", offsets, offsets), 0) ** 2
        weights = sources.weights[graph.sources] / domain.measure * window
    totals = np.bincount(graph.targets, weights, len(targets)) + 1e-12
    return _Edges(graph, offsets, (weights / totals[graph.targets]).astype(np.float32))


@lru_cache(maxsize=4)
def _full_edges(domain: Domain, radius: float, average: str) -> _Edges:
    return _edges(domain, _Sources(domain.points, domain.weights), domain.points, radius, average)
