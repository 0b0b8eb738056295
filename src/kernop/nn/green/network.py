"""The Green's function model as a torch module."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from scipy.sparse import csr_array
from torch import Tensor

from kernop.geometry import Domain
from kernop.geometry.frame import Frame
from kernop.geometry.lattice.rules import quadrature_rule
from kernop.nn.green.plan import GreenPlan
from kernop.nn.green.polynomials import count, orders, polynomials
from kernop.nn.green.shapes import Places, Series, shapes
from kernop.nn.operator import Case, Operator, Turn, View, chunks
from kernop.nn.rows import mapped

CORE = 2.0  # the radius within which a singularity is softened, in spacings
CACHED_PAIRS, CHUNK_NUMBERS = 2**15, 2**22
WALL_DEGREE, TICKS = 16, 2**16


class Quadrature(NamedTuple):
    """The sources of the integral. Weights and radii are in frame sizes."""

    places: Places
    weights: Float[Tensor, " source"]
    radii: Float[Tensor, " source"]
    values: list[csr_array]  # from the domain's points to the sources


class Green(Operator):
    """u(x) = ∫ κ(x, y) f(y) dy + u₀(x), where u₀ is affine in the parameters.

    The kernel has no cut-off, so a prediction costs targets × sources. `learn.linear` fits it.
    """

    wall: Tensor
    series: Tensor
    free: Tensor

    def __init__(self, frame: Frame, plan: GreenPlan) -> None:
        super().__init__()
        self.frame, self.plan = frame, plan

        def zeros(*shape: int) -> torch.nn.Parameter:
            return torch.nn.Parameter(torch.zeros(shape, dtype=torch.float64), False)

        sizes = [count(frame.dim, degree) for degree in [plan.finest, *plan.degrees[1:]]]
        self.factors = torch.nn.ParameterList(zeros(n, n, plan.fields, plan.outputs) for n in sizes)
        self.series = zeros(sum(plan.series_lengths), plan.fields, plan.outputs)
        self.free = zeros(sizes[0], 1 + plan.constants, plan.outputs)
        self.wall = zeros(count(frame.dim, min(plan.finest, WALL_DEGREE)))

    def views(self, case: Case) -> Iterator[View]:
        width = 2 * self.plan.nodes * max(1, self.plan.fields)
        for chunk in chunks(
            len(case.targets), max(1, CHUNK_NUMBERS // (width * self.plan.outputs))
        ):
            yield View(chunk, chunk.stop - chunk.start, len(case.domain), (case, chunk))

    def forward(
        self, views: Sequence[View], turns: Sequence[Turn]
    ) -> Float[Tensor, "target output"]:
        """Views on the same points share the kernel's matrix."""
        groups: dict[tuple, list[int]] = {}
        for index, (view, turn) in enumerate(zip(views, turns, strict=True)):
            case, chunk = view.content
            key = case.domain.key, case.targets.key, chunk.start, turn
            groups.setdefault(key, []).append(index)
        results: dict[int, Tensor] = {}
        for key, indices in groups.items():
            (first, chunk), turn = views[indices[0]].content, key[-1]
            sources = self.quadrature(first.domain, turn)
            points = first.targets.points[chunk]
            matrix, free = self.memo.get(key, lambda: self._matrices(points, sources, turn))  # noqa: B023
            forces, constants = self.inputs([views[i].content[0] for i in indices], sources, turn)
            outputs = forces.flatten(1).to(matrix) @ matrix + constants @ free
            outputs = outputs.unflatten(1, (len(points), -1)) + self.output_zeros
            results |= dict(zip(indices, outputs, strict=True))
        return torch.cat([results[index] for index in range(len(views))])

    @property
    def degrees(self) -> Float[Tensor, " function"]:
        """The total degree of each of the polynomials in `places`."""
        return self.free.new_tensor(orders(self.frame.dim, self.plan.finest).sum(axis=1))

    @property
    def output_zeros(self) -> Tensor:
        return self.free.new_tensor(self.plan.zeros[-self.plan.outputs :])

    def inputs(
        self, cases: Sequence[Case], sources: Quadrature, turn: Turn
    ) -> tuple[Float[Tensor, "case source field"], Float[Tensor, "case constant"]]:
        """Measured from their physical zero: the fields times the weights; 1 and the parameters."""
        values = torch.stack([torch.as_tensor(mapped(c.values, *sources.values)) for c in cases])
        constants = torch.stack([torch.as_tensor(case.constants) for case in cases])
        new, n = self.free.new_tensor, self.plan.fields
        zeros, matrix = new(self.plan.zeros[: -self.plan.outputs]), new(turn.inputs)
        values = (values.to(zeros) - zeros[:n]) @ matrix[:n, :n]
        constants = (constants.to(zeros) - zeros[n:]) @ matrix[n:, n:]
        return values * sources.weights[:, None], torch.nn.functional.pad(
            constants, (1, 0), value=1
        )

    def places(self, points: np.ndarray, turn: Turn | None = None) -> Places:
        if turn is not None:
            points = (points - self.frame.centre) @ turn.space.T + self.frame.centre
        x = self.free.new_tensor(points)
        basis = polynomials(self.frame, x, self.plan.finest)
        return Places(x, basis, (basis[:, : len(self.wall)] @ self.wall).clamp_min(0))

    def quadrature(self, domain: Domain, turn: Turn) -> Quadrature:
        def make() -> Quadrature:
            rule = quadrature_rule(domain, self.plan.nodes)
            size = self.frame.size
            new = self.free.new_tensor
            weights, radii = rule.weights / size**domain.dim, CORE * rule.spacing / size
            return Quadrature(self.places(rule.points, turn), new(weights), new(radii), rule.values)

        return self.memo.get((domain.key, turn), make)

    def kernel(
        self, targets: Places, sources: Places, radii: Tensor
    ) -> Float[Tensor, "source field target output"]:
        """κ on scaled fields, softened within `radii` of each source."""
        plan, counts = self.plan, (len(sources.points), len(targets.points))
        result = self.free.new_empty(counts[0], plan.fields, counts[1], plan.outputs)
        rights = [
            torch.einsum("ijfo,yj->ifoy", factor, sources.polynomials[:, : len(factor)])
            for factor in self.factors
        ]
        tables = self.memo.get("tables", self._tables)
        for chunk in chunks(counts[1], max(8, CACHED_PAIRS // counts[0])):
            some = targets.part(chunk)
            factors, series = shapes(self.frame, plan, some, sources, radii)
            sums = torch.stack(
                [each.summed(table) for each, table in zip(series, tables, strict=True)]
            ).sum(dim=0)
            total = sums.unflatten(2, (plan.fields, plan.outputs)).permute(0, 2, 3, 1)
            for shape, right in zip([total.new_ones(1, 1), *factors], rights, strict=True):
                smooth = torch.tensordot(some.polynomials[:, : len(right)], right, 1)
                total.addcmul_(smooth, shape[:, None, None])
            result[:, :, chunk] = total.permute(3, 1, 0, 2)
        return result

    def _tables(self) -> list[Float[Tensor, "tick number"]]:
        ticks = torch.linspace(0, 1, TICKS, dtype=torch.float64, device=self.series.device)
        terms = Series(ticks.new_ones(()), ticks).terms(max(self.plan.series_lengths))
        return [
            terms[: len(c)].T @ c.flatten(1) for c in self.series.split(self.plan.series_lengths)
        ]

    def _matrices(self, points: np.ndarray, sources: Quadrature, turn: Turn) -> list[Tensor]:
        targets = self.places(points, turn)
        kernel = self.kernel(targets, sources.places, sources.radii)
        free = torch.einsum("xi,ico->cxo", targets.polynomials, self.free)
        return [kernel.flatten(2).flatten(0, 1), free.flatten(1)]
