"""The wall, then the terms with few coefficients all together, and then the remainder."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from kernop.geometry import Domain
from kernop.geometry.mirror import mirror_depths
from kernop.learn.examples import Example
from kernop.learn.linear.columns import Columns
from kernop.learn.linear.groups import Group, grouped
from kernop.learn.linear.remainder import fit_remainder
from kernop.learn.linear.ridge import NormalEquations, by_evidence
from kernop.learn.training import Progress
from kernop.nn.green import Green
from kernop.nn.green.network import CACHED_PAIRS
from kernop.nn.green.polynomials import projection
from kernop.nn.operator import Case, Turn, chunks

ROWS_PER_COEFFICIENT, FOLDS = 10, 5
BLOCK = 48  # samples that share the kernel's values at a target
SPARE = 8  # samples
MOST_ROWS = 2000  # at a time


@torch.no_grad()
def fit_linear(
    network: Green,
    examples: Sequence[Example],
    turns: Sequence[Turn],
    seed: int,
    deadline: float,
    progress: Callable[[Progress], None],
) -> None:
    rng, plan = np.random.default_rng(seed), network.plan
    groups = grouped(examples, turns, rng)
    if plan.walled:
        _fit_wall(network, examples[0].case.domain)
    columns, new, start = Columns(network), network.free.new_zeros, time.monotonic()
    fitted, judging = (
        NormalEquations(new(plan.size, plan.size), new(plan.size, plan.outputs)) for _ in range(2)
    )
    held_out = {example.case for example in examples[FOLDS - 1 :: FOLDS] or examples[1:2]}
    for cases, design, data in _rows(network, columns, groups, rng):
        judges = torch.tensor([case in held_out for case in cases])
        for equations, which in (fitted, ~judges), (judging, judges):
            equations.add(design[:, which].flatten(0, 1), data[:, which].flatten(0, 1))
        done = (fitted.count + judging.count) / (plan.outputs * ROWS_PER_COEFFICIENT * plan.size)
        progress(Progress(0.5 * min(1, done), 1, 1.0))
        if fitted.count and time.monotonic() > (start + deadline) / 2:
            break

    def report(done: float, error: float) -> None:
        progress(Progress(0.5 + 0.4 * done, 1, error))

    end = start + 0.8 * (deadline - start)
    columns.store(by_evidence(fitted, judging, columns.groups, columns.priors, end, report))
    fit_remainder(network, groups, rng, deadline)


def _fit_wall(network: Green, domain: Domain) -> None:
    """The depth of the mirror images as a polynomial, so that the kernel needs no mesh."""
    (points, depths), size = mirror_depths(domain), len(network.wall)
    basis = network.places(points).polynomials[:, :size]
    values = basis.new_tensor(depths / network.frame.size).clamp_max(1)
    network.wall[:] = projection(basis, network.degrees[:size], (values + 0.02) ** -2) @ values


def _without_offsets(constants: Tensor) -> Tensor:
    """The projection that takes any u₀ out of these samples, if they are enough to spare it.

    A u₀ that is too steep for the joint fit then cannot spoil the kernel; the remainder finds it.
    """
    identity = torch.eye(len(constants)).to(constants)
    if len(constants) < SPARE + constants.shape[1]:
        return identity
    return identity - constants @ torch.linalg.pinv(constants)


def _rows(
    network: Green, columns: Columns, groups: list[Group], rng: np.random.Generator
) -> Iterator[tuple[list[Case], Tensor, Tensor]]:
    """Each sample at as many random targets as the fit needs, weighted as in the loss."""
    each = -(-ROWS_PER_COEFFICIENT * network.plan.size // sum(len(g.examples) for g in groups))
    new = network.free.new_tensor
    for examples, turn in groups:
        sources = network.quadrature(examples[0].case.domain, turn)
        targets = examples[0].case.targets
        order = itertools.cycle(rng.permutation(len(targets)).tolist())
        blocks = -(-len(examples) // BLOCK)
        for block in (Group(examples[first::blocks], turn) for first in range(blocks)):
            which, cases = np.fromiter(order, int, min(each, len(targets))), block.cases
            inputs, data = network.inputs(cases, sources, turn), block.truths(network, which)
            places = network.places(targets.points[which], turn)
            roots = new(1 + targets.weights[which, None, None] / targets.weights.mean()).sqrt()
            apart = _without_offsets(inputs[1])
            # Varied, or the fit would build on the softening, which a finer mesh lacks.
            softenings = new(rng.uniform(0.6, 1.4, (len(which), 1)))
            length = min(2 * CACHED_PAIRS // len(sources.weights), MOST_ROWS // len(cases))
            for chunk in chunks(len(which), max(1, length)):
                softened = sources._replace(radii=sources.radii * softenings[chunk])
                design = columns.design(places.part(chunk), softened, *inputs)
                yield cases, apart @ design * roots[chunk], apart @ data[chunk] * roots[chunk]
