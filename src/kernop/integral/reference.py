"""The kernel integral in plain torch: any device, any float type, derivatives of any order."""

from collections.abc import Iterator

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from kernop.integral.graph import Graph

CHUNK_NUMBERS = 2**24


def reference_integral(
    graph: Graph,
    basis: Float[Tensor, "#copy row basis"],
    values: Float[Tensor, "copy source channel"],
    matrices: Float[Tensor, "basis channel out"],
) -> Float[Tensor, "copy target out"]:
    """Pad the neighbours of targets of like degree to one length, and sum by batched products."""
    size, channels, _ = matrices.shape
    groups = list(_groups(graph, len(values) * size * channels, len(values) * (size + channels)))
    if len(groups) == 1:
        parts = [_integrate(graph, groups[0], basis, values, matrices)]
    else:
        parts = [
            checkpoint(_integrate, graph, group, basis, values, matrices, use_reentrant=False)
            for group in groups
        ]
    order = torch.as_tensor(np.argsort(np.concatenate(groups)), device=values.device)
    return torch.cat(parts, dim=1).index_select(1, order)


def _groups(graph: Graph, per_target: int, per_edge: int) -> Iterator[Int[np.ndarray, " target"]]:
    """Targets whose degrees are within a factor of two, few enough to bound the memory."""
    order = np.argsort(-graph.degrees, kind="stable")
    while True:
        degree = int(graph.degrees[order[:1]].sum())
        count = max(1, CHUNK_NUMBERS // max(1, per_target + degree * per_edge))
        alike = np.count_nonzero(2 * graph.degrees[order[:count]] >= degree)
        yield order[:alike]
        order = order[alike:]
        if not len(order):
            return


def _integrate(
    graph: Graph, group: np.ndarray, basis: Tensor, values: Tensor, matrices: Tensor
) -> Tensor:
    degrees = graph.degrees[group, None]
    slots = np.arange(degrees.max(initial=0))
    edges = graph.offsets[group, None] + np.minimum(slots, degrees - 1)
    rows, sources, real = (
        torch.as_tensor(array, device=values.device)
        for array in (
            edges if graph.rows is None else graph.rows[edges],
            graph.sources[edges],
            slots < degrees,
        )
    )
    z = basis[:, rows].mT @ (values[:, sources] * real[..., None])
    return z.flatten(2) @ matrices.flatten(0, 1)
