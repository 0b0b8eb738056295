"""The kernel integral in plain torch: any device, any float type, derivatives of any order."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from kernop.integral.device import kept, to_device
from kernop.integral.graph import Graph

# A GPU needs longer operations than a CPU to hide the time that it takes to start them.
CHUNK_NUMBERS, GPU_CHUNK_NUMBERS = 2**24, 2**27
MOST_SLOTS = 1.5  # for each edge


class _Group(NamedTuple):
    """The edges of some targets, each target's last one repeated up to a common number."""

    rows: Int[Tensor, "target slot"]
    sources: Int[Tensor, "target slot"]
    real: Bool[Tensor, "target slot"]


def reference_integral(
    graph: Graph,
    basis: Float[Tensor, "#copy row basis"],
    values: Float[Tensor, "copy source channel"],
    matrices: Float[Tensor, "basis channel out"] | None = None,
) -> Float[Tensor, "copy target out"]:
    """Pad the neighbours of targets of like degree to one length, and sum by batched products."""
    (copies, _, channels), size = values.shape, basis.shape[2]
    groups, places = kept(graph, ("padded", values.device), lambda: _padded(graph, values))
    limit, total = CHUNK_NUMBERS if values.is_cpu else GPU_CHUNK_NUMBERS, 0
    chunks: list[_Group] = []
    for group in groups:
        count, degree = group.rows.shape
        numbers = max(1, copies * (size * channels + degree * (size + channels)))
        total += count * numbers
        pieces = (indices.split(max(1, limit // numbers)) for indices in group)
        chunks += [group] if count * numbers <= limit else map(_Group, *pieces)
    recomputed = partial(checkpoint, _integrate, use_reentrant=False, preserve_rng_state=False)
    integrate = recomputed if total > limit else _integrate
    parts = [integrate(chunk, basis, values, matrices) for chunk in chunks]
    out = torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]
    return out if places is None else out.index_select(1, places)


def _padded(graph: Graph, like: Tensor) -> tuple[list[_Group], Tensor | None]:
    """The groups and, if there are several, each target's place in them.

    The host works on the targets only; what concerns each edge is left to the device.
    """
    edges, members, groups = graph.on(like), list(_alike(graph.degrees)), []
    for targets in members:
        starts, degrees = to_device(
            np.stack([graph.offsets[targets], graph.degrees[targets]]), like
        )
        slots = torch.arange(graph.degrees[targets].max(initial=0), device=like.device)
        padded = starts[:, None] + torch.minimum(slots, degrees[:, None] - 1)
        rows = padded if edges.rows is None else edges.rows[padded]
        groups.append(_Group(rows, edges.sources[padded], slots < degrees[:, None]))
    if len(groups) == 1:
        return groups, None
    return groups, to_device(np.argsort(np.concatenate(members), kind="stable"), like)


def _alike(degrees: Int[np.ndarray, " target"]) -> Iterator[Int[np.ndarray, " member"]]:
    """Few groups of targets, none with much padding. Those without edges make their own."""
    left = np.arange(len(degrees))
    while True:
        counts = np.bincount(degrees[left], minlength=1)[::-1]
        levels = np.arange(len(counts))[::-1]
        tight = levels[0] * counts.cumsum() <= MOST_SLOTS * (levels * counts).cumsum()
        taken = degrees[left] >= levels[tight & (levels > 0)].min(initial=levels[0])
        yield left[taken]
        left = left[~taken]
        if not len(left):
            return


def _integrate(group: _Group, basis: Tensor, values: Tensor, matrices: Tensor | None) -> Tensor:
    h = basis.index_select(1, group.rows.flatten()).unflatten(1, group.rows.shape)
    v = values.index_select(1, group.sources.flatten()).unflatten(1, group.rows.shape)
    real = group.real[..., None]
    z = (h * real).mT @ v if h.numel() < v.numel() else h.mT @ (v * real)
    return z.flatten(2) if matrices is None else z.flatten(2) @ matrices.flatten(0, 1)
