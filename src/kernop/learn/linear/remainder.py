"""What the terms with few coefficients leave: a kernel of high degree, for many samples to fix."""

import time

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from kernop.geometry import Domain, displacements
from kernop.geometry.lattice import Sampler
from kernop.learn.linear.groups import Group
from kernop.learn.linear.ridge import by_leaving_out
from kernop.nn.green import Green
from kernop.nn.green.polynomials import projection
from kernop.nn.operator import chunks
from kernop.nn.rows import mapped

FEW_TARGETS, MOST_TARGETS, MOST_PAIRS = 1000, 4000, 10**8
NEGLIGIBLE = 1e-4  # a scaled error; to take off less, the kernel would be bent by far more
RESOLVED = 0.8  # degrees for each spacing across the domain


def fit_remainder(
    network: Green, groups: list[Group], rng: np.random.Generator, deadline: float
) -> None:
    """Regress the polynomial coefficients of each sample's error on the moments of its inputs."""
    plan, degrees, rows, pairs = network.plan, network.degrees, [], 0
    for group in groups:
        case = group.cases[0]
        pairs += min(len(case.targets), MOST_TARGETS) * (2 * plan.nodes + 1000)
        if pairs > MOST_PAIRS or time.monotonic() > deadline:
            break
        rows.append(_moments_and_errors(network, group, rng))
    if not rows:
        return
    free, each = degrees.new_ones(1 + plan.constants), degrees.repeat_interleave(plan.fields)
    # Higher moments than the inputs' mesh resolves would mean something else on a finer one.
    resolved = each <= RESOLVED * network.frame.size / plan.spacing
    priors = [torch.cat([resolved * (1 + each) ** -decay, free]) for decay in (0, 1.5)]
    moments, errors = map(torch.cat, zip(*rows, strict=True))
    offsets = by_leaving_out(moments[:, len(each) :], errors, [free])
    errors = errors - moments[:, len(each) :] @ offsets
    found = by_leaving_out(moments, errors * (errors.norm(dim=1).mean() > NEGLIGIBLE), priors)
    found[len(each) :] += offsets
    found = found.unflatten(1, (len(degrees), plan.outputs)).transpose(0, 1)
    network.factors[0] += found[:, : -len(free)].unflatten(1, (len(degrees), plan.fields))
    network.free += found[:, -len(free) :]


def _moments_and_errors(
    network: Green, group: Group, rng: np.random.Generator
) -> tuple[Float[Tensor, "case moment"], Float[Tensor, "case coefficient"]]:
    cases, turn = group.cases, group.turn
    sources, targets = network.quadrature(cases[0].domain, turn), cases[0].targets
    which = np.sort(rng.permutation(len(targets))[:MOST_TARGETS])
    places, error = network.places(targets.points[which], turn), group.truths(network, which)
    forces, constants = network.inputs(cases, sources, turn)
    error -= torch.einsum("xi,ico,sc->xso", places.polynomials, network.free, constants)
    for chunk in chunks(len(which), 512):
        kernel = network.kernel(places.part(chunk), sources.places, sources.radii)
        error[chunk] -= torch.einsum("yfxo,syf->xso", kernel, forces)
    if len(targets) < FEW_TARGETS:  # between which a polynomial would swing wide
        points = np.r_[targets.points, _between(targets)]
        error = mapped(error.flatten(1), Sampler(targets).at(points)).unflatten(1, error.shape[1:])
        places = network.places(points, turn)
    weights = error.new_ones(len(error))
    weights[len(which) :] = 1e-3
    fit = projection(places.polynomials, network.degrees, weights)
    moments = torch.einsum("yj,syf->sjf", sources.places.polynomials, forces).flatten(1)
    return torch.cat([moments, constants], dim=1), torch.einsum("ix,xso->sio", fit, error).flatten(
        1
    )


def _between(domain: Domain) -> Float[np.ndarray, "point dim"]:
    """Half-way from each point to its neighbours."""
    _, nearest = Sampler(domain).nearest(domain.points, min(len(domain), 4 * domain.dim - 1))
    steps = displacements(domain.points[nearest[:, 1:]], domain.points[:, None], domain.period)
    return (domain.points[:, None] + steps / 2).reshape(-1, steps.shape[2])
