"""A linear first guess, which leaves the network only what remains.

An evolved field mostly persists from one frame to the next. On a periodic domain, much of an
operator is often a convolution: a kernel integral that least squares finds mode by mode.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Complex
from torch import Tensor

from kernop.geometry import Domain
from kernop.geometry.lattice import Hierarchy, Scales
from kernop.geometry.sparse import selection
from kernop.nn.memo import Memo
from kernop.nn.operator import Case
from kernop.nn.rows import Rows, mapped, scaled

WORTHWHILE = 0.1  # the share of the squared error that a convolution may leave
LEAST_GAIN = 1e-5


@dataclass(frozen=True)
class GuessPlan:
    """`scales` has the lattice of the convolution, if there is one."""

    scales: Scales | None = None


class Guess(torch.nn.Module):
    """scaled output = persistence · present + convolution of the inputs + gain · network."""

    persistence: Tensor
    gain: Tensor
    multipliers: Tensor

    def __init__(self, plan: GuessPlan, inputs: int, outputs: int) -> None:
        super().__init__()
        self.plan, self.memo = plan, Memo(2**28)
        self.counts = plan.scales.base.counts if plan.scales else (0,)
        self.axes = list(range(len(self.counts)))
        modes = math.prod(self.counts[:-1]) * (self.counts[-1] // 2 + 1)
        self.register_buffer("persistence", torch.zeros(outputs))
        self.register_buffer("gain", torch.ones(outputs))
        self.register_buffer("multipliers", torch.zeros(modes, inputs, outputs, 2))

    @property
    def gains(self) -> np.ndarray:
        return self.gain.numpy(force=True)

    def persisting(self, present: Rows) -> Rows:
        return scaled(present, self.persistence.numpy(force=True))

    def convolved(self, case: Case) -> tuple[Rows, Rows]:
        """At the case's points, and at its targets."""
        spectrum = self.spectrum(case.domain, case.values)
        multipliers = torch.view_as_complex(self.multipliers).to(spectrum)
        product = (
            (spectrum[..., None] * multipliers).sum(dim=1).unflatten(0, (*self.counts[:-1], -1))
        )
        nodes: Rows = torch.fft.irfftn(product, self.counts, self.axes).flatten(0, -2)
        nodes = nodes if torch.is_tensor(case.values) else nodes.numpy()
        hierarchy, every = self._lattice(case.domain)

        def at(domain: Domain) -> Rows:
            key = case.domain.key, domain.key
            return mapped(
                nodes, self.memo.get(key, lambda: hierarchy.out(0, domain.points) @ every)
            )

        own = at(case.domain)
        return own, own if case.targets is case.domain else at(case.targets)

    def spectrum(self, domain: Domain, values: Rows) -> Complex[Tensor, "mode field"]:
        hierarchy, every = self._lattice(domain)
        nodes = torch.as_tensor(mapped(values, *hierarchy.into[0]))
        if len(nodes) < every.shape[1]:
            nodes = mapped(nodes, every.T)
        return torch.fft.rfftn(nodes.unflatten(0, self.counts), dim=self.axes).flatten(0, -2)

    def fit_convolution(self, pairs: Iterable[tuple[Case, np.ndarray]]) -> bool:
        """Whether it is worthwhile. A mode's fit shrinks to zero as chance could explain it."""
        sums, count = torch.zeros(()), 0
        for case, truth in pairs:
            both = torch.cat(
                [self.spectrum(case.domain, case.values), self.spectrum(case.targets, truth)], dim=1
            )
            both = both.to(torch.complex128)
            sums, count = sums + both[:, :, None].conj() * both[:, None], count + 1
        n = self.multipliers.shape[1]
        if count < 2 * n + 2:
            return False
        gram = sums[:, :n, :n]
        moments = sums[:, :n, n:]
        squares = sums.diagonal(0, 1, 2)[:, n:].real
        fit = torch.linalg.solve(gram + (1e-12 * gram.abs().max() + 1e-30) * torch.eye(n), moments)
        explained = (moments.conj() * fit).sum(dim=1).real.clamp_min(1e-300)
        chance = (squares - explained).clamp_min(0) * n / (count - n)
        self.multipliers[:] = torch.view_as_real(
            fit * (1 - 2 * chance / explained).clamp_min(0)[:, None]
        )
        left = (squares - explained + 2 * chance).sum(dim=0)
        return bool((left < WORTHWHILE * squares.sum(dim=0)).any())

    def _lattice(self, domain: Domain) -> tuple[Hierarchy, Rows]:
        def make() -> tuple[Hierarchy, Rows]:
            assert self.plan.scales is not None
            hierarchy = Hierarchy(self.plan.scales, domain)
            return hierarchy, selection(hierarchy.levels[0].keys, math.prod(self.counts))

        return self.memo.get(domain.key, make)
