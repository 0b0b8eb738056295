"""The edges of an average over a ball."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from kernop.geometry import Domain, displacements, radius_search
from kernop.integral import Graph


class Sources(NamedTuple):
    points: Float[np.ndarray, "node dim"]
    weights: Float[np.ndarray, " node"]
    key: str | None  # the same for the same nodes; None if they will not come again


class Edges(NamedTuple):
    graph: Graph
    offsets: Float[np.ndarray, "edge dim"]  # from target to source, in radii
    weights: Float[np.ndarray, " edge"]


def jittered(domain: Domain, rng: np.random.Generator) -> Float[np.ndarray, "point dim"]:
    """Each point moved by up to half the spacing, and reflected back into the box."""
    points = domain.points + domain.spacing[:, None] * rng.uniform(-0.5, 0.5, domain.points.shape)
    return 2 * points.clip(*domain.bounds) - points


def ball_edges(
    domain: Domain, sources: Sources, targets: np.ndarray, radius: float, average: str
) -> Edges:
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
    return Edges(graph, offsets, (weights / totals[graph.targets]).astype(np.float32))
