"""Size a multiscale model for its data and a budget of arithmetic."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from kernop.geometry import Domain
from kernop.geometry.frame import Frame
from kernop.geometry.lattice import Hierarchy, Sampler, choose_scales
from kernop.geometry.symmetry import Matrix
from kernop.integral.blocks import LANES
from kernop.nn.multiscale.plan import MultiscalePlan, write_program
from kernop.nn.operator import Case
from kernop.nn.settings import MultiscaleSettings

EXAMINED = 16  # samples
MANY_NODES = 3000  # on such a level, more steps gain more than more channels


def plan_multiscale(
    cases: Sequence[Case],
    frame: Frame,
    turns: Sequence[Matrix],
    outputs: int,
    cost: float,
    settings: MultiscaleSettings,
) -> MultiscalePlan:
    """A plan whose forward pass on one sample takes about `cost` multiply-adds."""
    cases = cases[:: -(-len(cases) // EXAMINED)]
    first = cases[0]
    targets = list({case.targets.key: case.targets for case in cases}.values())
    varies = len(targets) > 1 or any(case.domain.key != first.domain.key for case in cases)
    guides, details = targets, []
    if first.region is not None and first.values.size and _richer(first.domain, first.targets):
        guides, details = [case.domain for case in cases], targets
    scales, aligned = choose_scales(guides, frame, turns, settings.nodes or cost / 8000, details)
    apart = first.region is not None and _apart(first.domain, first.region)
    shaped = first.targets if apart else first.domain
    embedded = shaped.dim < frame.dim

    shape: Literal["walls", "moments"] | None = None
    if not (aligned or embedded) and (scales.regions or (varies and shaped.cells is not None)):
        shape = "walls"
    elif varies:
        shape = "moments"

    inputs = first.values.shape[1] + len(first.constants)
    counts = [
        len(level)
        for level in Hierarchy(scales, first.domain, first.region if apart else None).levels
    ]
    # The finest level carries every input and output, however many they are.
    least = min(64, _whole_lanes(max(inputs, outputs) + LANES / 2 - 1))
    weights = first.targets.weights
    across = frame.size / np.median(weights[weights > 0]) ** (1 / first.targets.dim)
    waves = (
        3 if scales.regions else 0 if first.values.size else int(np.clip(np.log2(across / 3), 0, 3))
    )
    plan = MultiscalePlan(
        scales, inputs, outputs, (), 2, 0 if aligned else max(32, least), shape, embedded, apart,
        waves=waves,
        finest_detail=float(np.quantile(weights[weights > 0], 0.01) ** (1 / first.targets.dim)),
        targets=int(max(1024, cost / 16000 if not aligned else max(map(len, targets)))),
    )  # fmt: skip
    sizes = {f"level {index}": count for index, count in enumerate(counts)}
    sizes["targets"] = min(len(first.targets), plan.targets)

    def sized(effort: float) -> MultiscalePlan:
        widest = 32 if cost < 6e7 else 48 if cost < 1.5e8 else 64
        caps = [widest - LANES * (n > MANY_NODES) for n in counts]
        wishes = [_whole_lanes((effort / max(1, n)) ** 0.5) for n in counts]
        widths = [max(least, min(pair)) for pair in zip(caps, wishes, strict=True)]
        if settings.channels:
            widths = [*settings.channels, *settings.channels[-1:] * len(counts)][: len(counts)]
        return replace(plan, channels=tuple(widths), cycles=settings.cycles or 2)

    plans = [sized(2 ** (power / 2)) for power in range(30, 52)]
    return min(plans, key=lambda p: abs(np.log(write_program(p).multiply_adds(sizes) / cost)))


def _whole_lanes(width: float) -> int:
    return LANES * max(1, round(width / LANES))


def _richer(inputs: Domain, outputs: Domain) -> bool:
    """Whether lattices that suit the outputs alone would miss much of the input fields."""
    if inputs.dim != outputs.dim:
        return inputs.dim > outputs.dim
    return len(inputs) > len(outputs) or inputs.measure > 2 * outputs.measure


def _apart(domain: Domain, outputs: Domain) -> bool:
    """Whether many outputs lie further from the inputs' points than those do from each other."""
    points = outputs.points[:: 1 + len(outputs) // 1000]
    distances, nearest = Sampler(domain).nearest(points, 1)
    return bool(np.mean(distances > 2 * domain.spacing[nearest]) > 0.05)
