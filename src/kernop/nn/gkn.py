"""The graph kernel network of Li et al. 2020 (arXiv 2003.03485)."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from scipy.linalg import block_diag
from torch import Tensor

from kernop.geometry import Domain, Nodes, nystrom_nodes
from kernop.geometry.frame import Frame
from kernop.geometry.lattice import Hierarchy, Sampler, Scales, spanning
from kernop.geometry.nodes import Strata, strata_of, variation
from kernop.integral import Graph
from kernop.nn.balls import Edges, Sources, ball_edges, jittered
from kernop.nn.inputs import inputs_at
from kernop.nn.kernel import KernelIntegral
from kernop.nn.operator import Case, Operator, Turn, View, chunks, position_features, told_positions
from kernop.nn.rows import Rows, joined, mapped, picked, plain, tensor, turned
from kernop.nn.settings import GknSettings

CHUNK_NUMBERS = 2**24  # in the hidden layers of a chunk's edges


@dataclass(frozen=True)
class GknPlan:
    """The first `smoothed` inputs are averaged over about the `spacing` of the nodes."""

    settings: GknSettings
    inputs: int
    outputs: int
    smoothed: int = 0
    spacing: float = 0.0


def plan_gkn(case: Case, outputs: int, settings: GknSettings) -> GknPlan:
    fields, domain = case.values.shape[1], case.domain
    along = min(settings.nodes, len(domain)) ** (1 / domain.dim)
    spacing = domain.measure ** (1 / domain.dim) / max(2, along - 1)
    return GknPlan(
        settings, fields + len(case.constants), outputs, fields * settings.smooth, spacing
    )


class _Points(NamedTuple):
    """Points that receive from the nodes."""

    features: Rows
    edges: Edges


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
        if plan.smoothed:  # what the averages miss counts only if training shows that it does
            self.detail = torch.nn.Parameter(torch.zeros(plan.smoothed, width))

    def draw(self, case: Case, rng: np.random.Generator) -> View:
        original, case = case, self.kept(case, "smoothed", lambda: self._smoothed(case))
        domain, nodes = case.domain, self._nodes(original, rng)
        # Where every point is a node, the kernel would only ever see the mesh's few offsets.
        moved = (
            len(nodes.indices) == len(domain)
            and domain.dim == self.frame.dim
            and self.settings.sampling != "random"
        )
        points = jittered(domain, rng) if moved else domain.points[nodes.indices]
        sources = Sources(points, nodes.weights, None)
        own = self._own(case, sources, case.values[nodes.indices])
        # The nodes are targets at no cost. But each is its own neighbour, which the kernel can
        # tell, so some points that only receive must be targets too.
        free = case.targets is domain and not moved
        drawn = nystrom_nodes(case.targets, -(-self.settings.nodes // (4 if free else 1)), rng=rng)
        queries = self._queries(case, sources, drawn.indices)
        if free:
            drawn = Nodes(np.r_[nodes.indices, drawn.indices], np.r_[nodes.weights, drawn.weights])
        return View(drawn.indices, len(drawn.indices), 0, (own, queries), drawn.weights)

    def views(self, case: Case) -> Iterator[View]:
        nodes, case = self._nodes(case), self._smoothed(case)
        sources, values = self._fixed_sources(case, nodes)
        own = self._own(case, sources, values)
        numbers = int(own.edges.graph.degrees.max()) * sum(self.settings.hidden)
        length = max(len(sources.points), CHUNK_NUMBERS // numbers)
        for chunk in chunks(len(case.targets), length):
            queries = self._queries(case, sources, chunk)
            count = len(queries.features)
            yield View(chunk, count, (count + len(own.features)) * numbers // 4, (own, queries))

    def forward(
        self, views: Sequence[View], turns: Sequence[Turn]
    ) -> Float[Tensor, "target output"]:
        """A view that is longer than its queries has its nodes as its first targets."""
        sets = list(zip(*(view.content for view in views), strict=True))
        shared = all(points.edges is each[0].edges for each in sets for points in each)
        known = self.lift.in_features
        rows = [self._stacked(self._turned(each, turns), shared) for each in sets]
        features = [each[..., :known] for each in rows]
        integrals = [
            self._bind(each, turns, shared, features[0], targets)
            for each, targets in zip(sets, features, strict=True)
        ]
        states = [self.lift(each) for each in features]
        if self.plan.smoothed:
            states = [s + r[..., known:] @ self.detail for s, r in zip(states, rows, strict=True)]
        for _ in range(self.settings.iterations):
            states = [
                self._iterate(state, integral(states[0]))
                for state, integral in zip(states, integrals, strict=True)
            ]
        parts = (
            self.project(state).flatten(0, 1).split([len(points.features) for points in each])
            for state, each in zip(states, sets, strict=True)
        )
        return torch.cat(
            [torch.cat(both)[-v.length :] for v, *both in zip(views, *parts, strict=True)]
        )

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
        ends = graph.on(sources)
        attributes = [
            self._stacked(offsets, shared),
            targets.index_select(1, ends.targets),
            sources[..., : self.plan.inputs].index_select(1, ends.sources),
        ]
        weights = self._stacked([each.weights for each in edges], shared)
        return self.kernel.bind(graph, torch.cat(attributes, dim=2), weights)

    def _turned(self, sets: Sequence[_Points], turns: Sequence[Turn]) -> list[Rows]:
        return [
            turned(
                points.features,
                _feature_turn(self.frame, turn, self.position_blocks, self.plan.smoothed),
            )
            for points, turn in zip(sets, turns, strict=True)
        ]

    def _stacked(self, arrays: list[Rows], shared: bool) -> Tensor:
        """Copies on one graph, or one copy on the union of the graphs."""
        stacked = joined([each[None] for each in arrays], axis=0 if shared else 1)
        return tensor(stacked, self.root.weight)

    def _nodes(self, case: Case, rng: np.random.Generator | None = None) -> Nodes:
        domain, count, method = case.domain, self.settings.nodes, self.settings.sampling
        if method != "importance" or count >= len(domain):
            return nystrom_nodes(
                domain, count, method="random" if method == "random" else "stratified", rng=rng
            )

        def strata() -> Strata:
            return Strata(domain, count, variation(domain, plain(case.values), count))

        return self.kept(case, "strata", strata).nodes(rng)

    def _smoothed(self, case: Case) -> Case:
        """With each field split into its local mean and the rest.

        A node's own value is a noisy stand-in for the part of the domain that it represents.
        """
        if not self.plan.smoothed:
            return case
        domain, frame = case.domain, self.frame

        def averaging() -> list:
            lattice = spanning(frame, np.full(frame.dim, self.plan.spacing))
            hierarchy = Hierarchy(Scales(lattice, (frame.lower, frame.upper)), domain)
            return [*hierarchy.into[0], hierarchy.out(0, domain.points)]

        means = mapped(case.values, *self.memo.get(domain.key, averaging))
        return replace(case, values=joined([means, case.values - means]))

    def _fixed_sources(self, case: Case, nodes: Nodes) -> tuple[Sources, Rows]:
        """Where it can be, a node is its stratum's centroid: the mesh's nearest points would all
        be off in the same direction, and the errors would add up."""
        domain, settings = case.domain, self.settings
        key = None if settings.sampling == "importance" else domain.key
        if not (
            settings.smooth and settings.sampling == "stratified" and settings.nodes < len(domain)
        ):
            return Sources(domain.points[nodes.indices], nodes.weights, key), case.values[
                nodes.indices
            ]
        points = strata_of(domain, settings.nodes).means @ domain.points
        between = self.memo.get((key, "centroids"), lambda: Sampler(domain).at(points))
        return Sources(points, nodes.weights, key), mapped(case.values, between)

    def _own(self, case: Case, sources: Sources, values: Rows) -> _Points:
        edges = self._edges(case.domain, sources, sources.points)
        return _Points(self._features(case, values, sources.points), edges)

    def _queries(self, case: Case, sources: Sources, which: np.ndarray | slice) -> _Points:
        points = case.targets.points[which]
        key = (case.targets.key, which.start, which.stop) if isinstance(which, slice) else None
        edges = self._edges(case.domain, sources, points, key)
        picks = self.memo.get(
            key and (case.domain.key, key, "inputs"), lambda: inputs_at(case, which)
        )
        return _Points(self._features(case, picked(case.values, picks), points), edges)

    def _edges(
        self, domain: Domain, sources: Sources, targets: np.ndarray, key: Hashable = "nodes"
    ) -> Edges:
        make = partial(ball_edges, domain, sources, targets, self.radius, self.settings.average)
        return self.memo.get((sources.key, key), make) if sources.key and key else make()

    def _features(self, case: Case, values: Rows, points: np.ndarray) -> Rows:
        positions = position_features(self.frame, points)[: self.position_blocks]
        fields = values.shape[1] - self.plan.smoothed
        return joined([*case.rows(values[:, :fields]), *positions, values[:, fields:]])


@lru_cache(maxsize=64)
def _feature_turn(frame: Frame, turn: Turn, position_blocks: int, details: int) -> np.ndarray:
    positions = [turn.space.T, abs(turn.space.T)][:position_blocks]
    told = block_diag(*positions) * told_positions(frame, turn, position_blocks)
    return block_diag(turn.inputs, told, turn.inputs[:details, :details])
