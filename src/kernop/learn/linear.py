"""Fit the Green's function model by least squares: it is linear in its coefficients."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from kernop.geometry import Domain, displacements
from kernop.geometry.lattice import Sampler
from kernop.geometry.mirror import mirror_depths
from kernop.learn.ridge import NormalEquations, by_evidence, by_leaving_out
from kernop.learn.training import Progress
from kernop.nn.green import Green
from kernop.nn.green.network import CACHED_PAIRS, Quadrature
from kernop.nn.green.polynomials import count, orders, projection
from kernop.nn.green.shapes import Places, shapes
from kernop.nn.operator import Case, Turn, chunks
from kernop.nn.rows import mapped

ROWS_PER_COEFFICIENT, FOLDS = 10, 5
BLOCK = 48  # samples that share the kernel's values at a target
MOST_SAMPLES, MOST_TARGETS, MOST_PAIRS = 4000, 4000, 10**8  # for the remainder


class Group(NamedTuple):
    """Samples on the same points, all seen in one turn."""

    cases: list[Case]
    truths: list[np.ndarray]
    turn: Turn


@torch.no_grad()
def fit_linear(
    network: Green,
    pairs: Sequence[tuple[Case, np.ndarray]],
    turns: Sequence[Turn],
    seed: int,
    deadline: float,
    progress: Callable[[Progress], None] | None,
) -> None:
    """First the terms with few coefficients, all together; then the remainder, on what is left."""
    rng, plan = np.random.default_rng(seed), network.plan
    report = (lambda done, error: progress(Progress(done, 1, error))) if progress else _silent
    groups = _groups(pairs, turns, rng)
    if plan.walled:
        _fit_wall(network, pairs[0][0].domain)
    columns = _Columns(network)
    new, start = network.free.new_zeros, time.monotonic()
    sums = [NormalEquations(new(plan.size, plan.size), new(plan.size, plan.outputs)) for _ in "ab"]
    held_out = {case for case, _ in pairs[FOLDS - 1 :: FOLDS] or pairs[1:2]}
    for cases, design, data in _rows(network, columns, groups, rng):
        judges = torch.tensor([case in held_out for case in cases])
        for equations, which in zip(sums, [~judges, judges], strict=True):
            if which.any():
                equations.add(design[:, which].flatten(0, 1), data[:, which].flatten(0, 1))
        report(0.5 * min(1, sums[0].count / plan.outputs / ROWS_PER_COEFFICIENT / plan.size), 1.0)
        if time.monotonic() > (start + deadline) / 2:
            break
    end = start + 0.8 * (deadline - start)
    columns.store(
        by_evidence(
            sums[0],
            sums[1],
            columns.groups,
            columns.priors,
            end,
            lambda x, e: report(0.5 + 0.4 * x, e),
        )
    )
    _fit_remainder(network, groups, rng, deadline)


def _silent(done: float, error: float) -> None:
    pass


def _groups(
    pairs: Sequence[tuple[Case, np.ndarray]], turns: Sequence[Turn], rng: np.random.Generator
) -> list[Group]:
    groups: dict[tuple, Group] = {}
    for number in rng.permutation(len(pairs) * len(turns))[:MOST_SAMPLES].tolist():
        (case, truth), turn = pairs[number // len(turns)], turns[number % len(turns)]
        group = groups.setdefault((case.domain.key, case.targets.key, turn), Group([], [], turn))
        group.cases.append(case)
        group.truths.append(truth)
    return sorted(groups.values(), key=lambda group: -len(group.cases))


def _fit_wall(network: Green, domain: Domain) -> None:
    """The depth of the mirror images as a polynomial, so that the kernel needs no mesh."""
    points, depths = mirror_depths(domain)
    basis = network.places(points).polynomials[:, : len(network.wall)]
    values = basis.new_tensor(depths / network.frame.size).clamp_max(1)
    fit = projection(basis, _degrees(network)[: len(network.wall)], (values + 0.02) ** -2)
    network.wall[:] = fit @ values


def _degrees(network: Green) -> Float[Tensor, " function"]:
    return network.free.new_tensor(orders(network.frame.dim, network.plan.finest).sum(axis=1))


class _Columns:
    """The coefficients that are fitted together, in groups of one term, degree and input.

    A factor's symmetric part, in entries (i, j) with i ≤ j, is fitted apart from the rest.
    """

    def __init__(self, network: Green) -> None:
        self.network, plan, degrees = network, network.plan, _degrees(network)
        self.pairs = [torch.where(degrees[:, None] + degrees <= n) for n in plan.degrees]
        self.free = count(plan.coordinates, plan.free_degree)
        terms = [(degrees[i] + degrees[j], plan.fields, 1.0) for i, j in self.pairs]
        terms += [
            (torch.arange(n).to(degrees) // 3 + 1, plan.fields, 1.0) for n in plan.series_lengths
        ]
        terms += [(degrees[: self.free], 1 + plan.constants, 1e-3)]
        labels, priors = list[tuple](), []
        for term, (degree, inputs, prior) in enumerate(terms):
            odd = torch.gt(*self.pairs[term]) if term < len(self.pairs) else 0 * degree
            labels += itertools.product([term], (2 * degree + odd).tolist(), range(inputs))
            priors.append(
                prior
                * (1 + degree.repeat_interleave(inputs))
                ** (-3.5 if plan.coordinates == 1 else -6.0)
            )
        self.groups = torch.as_tensor(np.unique(np.array(labels), axis=0, return_inverse=True)[1])
        self.priors = torch.cat(priors)

    def design(
        self, targets: Places, sources: Quadrature, forces: Tensor, constants: Tensor
    ) -> Float[Tensor, "target case column"]:
        """The output that each coefficient alone would give."""
        network, left, blocks = self.network, targets.polynomials, []
        factors, terms = shapes(network.frame, network.plan, targets, sources.places, sources.radii)
        forces = forces.transpose(0, 1)
        for shape, (i, j) in zip(
            [forces.new_ones(1, len(forces)), *factors], self.pairs, strict=True
        ):
            right = sources.places.polynomials[:, : j.max() + 1]
            integrals = torch.tensordot(shape[:, None] * right.T, forces, 1)
            ahead, back = (integrals[:, b] * left[:, a, None, None] for a, b in [(i, j), (j, i)])
            blocks.append((ahead + back * (j - i).sign()[:, None, None]).transpose(1, 2))
        blocks.append(torch.tensordot(terms, forces, 1).permute(1, 2, 0, 3))
        blocks.append(left[:, None, : self.free, None] * constants[:, None])
        return torch.cat([block.flatten(2) for block in blocks], dim=2)

    def store(self, coefficients: Float[Tensor, "column output"]) -> None:
        network = self.network
        places: list[tuple[Tensor, Any]] = [*zip(network.factors, self.pairs, strict=True)]
        for array, which in [
            *places,
            (network.series, slice(None)),
            (network.free, slice(self.free)),
        ]:
            shape = array[which].shape
            used = shape[0] * shape[1]
            array[which], coefficients = coefficients[:used].reshape(shape), coefficients[used:]
        for factor in network.factors:
            even, odd = (
                f(factor.permute(2, 3, 0, 1), k).permute(2, 3, 0, 1)
                for f, k in [(torch.triu, 1), (torch.tril, -1)]
            )
            factor += (even - odd).transpose(0, 1)


def _rows(
    network: Green, columns: _Columns, groups: list[Group], rng: np.random.Generator
) -> Iterator[tuple[list[Case], Tensor, Tensor]]:
    """Each sample at as many random targets as the fit needs, weighted as in the loss."""
    samples = sum(len(group.cases) for group in groups)
    each = -(-ROWS_PER_COEFFICIENT * network.plan.size // samples)
    for cases, truths, turn in groups:
        sources, targets = network.quadrature(cases[0].domain, turn), cases[0].targets
        order = itertools.cycle(rng.permutation(len(targets)).tolist())
        for block in chunks(len(cases), BLOCK):
            which = np.fromiter(order, int, min(each, len(targets)))
            inputs = network.inputs(cases[block], sources, turn)
            places, data = (
                network.places(targets.points[which], turn),
                _data(network, truths[block], which, turn),
            )
            roots = data.new_tensor(1 + targets.weights[which] / targets.weights.mean()).sqrt()[
                :, None, None
            ]
            for chunk in chunks(
                len(which),
                max(1, min(2 * CACHED_PAIRS // len(sources.weights), 2000 // len(inputs[0]))),
            ):
                # Varied, or the fit would build on the softening, which a finer mesh lacks.
                radii = sources.radii * data.new_tensor(
                    rng.uniform(0.6, 1.4, (len(which[chunk]), 1))
                )
                design = columns.design(places.part(chunk), sources._replace(radii=radii), *inputs)
                yield cases[block], design * roots[chunk], data[chunk] * roots[chunk]


def _data(
    network: Green, truths: list[np.ndarray], which: np.ndarray, turn: Turn
) -> Float[Tensor, "target case output"]:
    data = network.free.new_tensor(np.stack([truth[which] for truth in truths], axis=1))
    return (data - network.output_zeros) @ data.new_tensor(turn.outputs)


def _between(domain: Domain) -> np.ndarray:
    """Points half-way to each point's neighbours, if the domain has few."""
    count = min(len(domain), 4 * domain.dim - 1) if len(domain) < MOST_TARGETS // 4 else 1
    nearest = Sampler(domain).nearest(domain.points, count)[1][:, 1:]
    steps = displacements(domain.points[nearest], domain.points[:, None], domain.period)
    return (domain.points[:, None] + steps / 2).reshape(-1, steps.shape[2])


def _fit_remainder(
    network: Green, groups: list[Group], rng: np.random.Generator, deadline: float
) -> None:
    """Regress the polynomial coefficients of each sample's error on the moments of its inputs."""
    plan, degrees, designs, errors, pairs = network.plan, _degrees(network), [], [], 0
    for cases, truths, turn in groups:
        sources, targets = network.quadrature(cases[0].domain, turn), cases[0].targets
        which = np.sort(rng.permutation(len(targets))[:MOST_TARGETS])
        pairs += len(which) * (len(sources.weights) + 1000)
        if pairs > MOST_PAIRS or time.monotonic() > deadline:
            break
        places = network.places(targets.points[which], turn)
        forces, constants = network.inputs(cases, sources, turn)
        error = _data(network, truths, which, turn)
        error -= torch.einsum("xi,ico,sc->xso", places.polynomials, network.free, constants)
        for chunk in chunks(len(which), 512):
            kernel = network.kernel(places.part(chunk), sources.places, sources.radii)
            error[chunk] -= torch.einsum("yfxo,syf->xso", kernel, forces)
        if len(which) == len(targets):  # between few points a polynomial would swing wide
            between = np.r_[targets.points, _between(targets)]
            error = mapped(error.flatten(1), Sampler(targets).at(between)).unflatten(
                1, error.shape[1:]
            )
            places = network.places(between, turn)
        fit = projection(places.polynomials, degrees, error.new_ones(len(error)))
        errors.append(torch.einsum("ix,xso->sio", fit, error).flatten(1))
        moments = torch.einsum("yj,syf->sjf", sources.places.polynomials, forces)
        designs.append(torch.cat([moments.flatten(1), constants], dim=1))
    if not designs:
        return
    free = degrees.new_ones(1 + plan.constants)
    priors = [
        torch.cat([(1 + degrees.repeat_interleave(plan.fields)) ** -p, free]) for p in (0, 1.5)
    ]
    found = by_leaving_out(torch.cat(designs), torch.cat(errors), priors)
    found = found.unflatten(1, (len(degrees), plan.outputs)).transpose(0, 1)
    network.factors[0] += found[:, : -len(free)].unflatten(1, (len(degrees), plan.fields))
    network.free += found[:, -len(free) :]
