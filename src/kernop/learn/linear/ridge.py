"""Ridge regressions that choose their own penalties."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from jaxtyping import Float, Int
from torch import Tensor

# The least variance of the noise, beside the data's. The normal equations resolve none lower.
FLOORS = 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-12
ITERATIONS = 6  # at each floor
Coefficients = Float[Tensor, "column output"]


@dataclass
class NormalEquations:
    """The sums that a least-squares fit needs, over `count` numbers."""

    gram: Float[Tensor, "column column"]
    moments: Coefficients
    square: float = 0.0
    count: int = 0

    def add(self, design: Float[Tensor, "row column"], data: Float[Tensor, "row output"]) -> None:
        self.gram.addmm_(design.T, design)
        self.moments.addmm_(design.T, data)
        self.square += float(data.square().sum())
        self.count += data.numel()

    def __add__(self, other: Self) -> Self:
        return type(self)(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def misfit(self, fit: Coefficients) -> float:
        return max(0.0, self.square - float((fit * (2 * self.moments - self.gram @ fit)).sum()))


def by_evidence(
    fitted: NormalEquations,
    held_out: NormalEquations,
    groups: Int[Tensor, " column"],
    priors: Float[Tensor, " column"],
    deadline: float,
    report: Callable[[float, float], None],
) -> Coefficients:
    """The posterior mean, under the variance for each group that makes the data likeliest.

    The errors at neighbouring points are alike, so the evidence underrates the noise and would
    overfit. The noise is therefore kept above a floor, which sinks while the held-out samples gain.
    `priors` are relative variances; `report` gets the share done and the relative error.
    """
    start = priors * fitted.square / (priors @ fitted.gram.diagonal()) / fitted.moments.shape[1]
    best, chosen, variances = math.inf, (FLOORS[1], start), start
    for stage, floor in enumerate(FLOORS * bool(held_out.square and fitted.square)):
        # Groups that a higher floor turned off get another chance.
        fit, variances = _mackay(fitted, groups, variances + floor**0.5 * start, floor, deadline)
        error = (held_out.misfit(fit) / held_out.square) ** 0.5
        if error < 0.97 * best:
            best, chosen = error, (floor, variances)
        report((stage + 1) / len(FLOORS), best)
        if error > 1.3 * best or floor < chosen[0] / 200 or time.monotonic() > deadline:
            break
    return _mackay(fitted + held_out, groups, chosen[1], chosen[0], deadline)[0]


def _mackay(
    equations: NormalEquations, groups: Tensor, variances: Tensor, floor: float, deadline: float
) -> tuple[Coefficients, Float[Tensor, " column"]]:
    """MacKay's fixed point (1992). The variance of a group that is not needed falls to zero."""
    gram, moments, outputs = equations.gram, equations.moments, equations.moments.shape[1]
    fit, noise = torch.zeros_like(moments), floor * equations.square / equations.count
    least = noise
    for _ in range(ITERATIONS):
        (live,) = torch.where(variances * gram.diagonal() > 1e-3 * noise)
        roots, some = variances[live].sqrt(), groups[live]
        matrix = gram[live[:, None], live].mul_(roots).mul_(roots[:, None])
        noise = max(noise, least, 1e-15 * float(matrix.trace()))
        matrix.diagonal().add_(noise)
        factor = torch.linalg.cholesky(matrix)
        scaled = torch.cholesky_solve(moments[live] * roots[:, None], factor)
        fit.zero_()[live] = scaled * roots[:, None]
        if not len(live) or time.monotonic() > deadline:
            break
        # How well the data determine each coefficient, from 0 to 1.
        known = (1 - noise * torch.cholesky_inverse(factor).diagonal()).clamp_min(1e-12)
        ratios = some.bincount(scaled.square().mean(dim=1))[some] / some.bincount(known)[some]
        variances = torch.zeros_like(variances)
        variances[live] = roots**2 * ratios.clamp(0.01, 100)
        noise = equations.misfit(fit) / max(1.0, equations.count - outputs * float(known.sum()))
    return fit, variances


def by_leaving_out(
    design: Float[Tensor, "row column"],
    data: Float[Tensor, "row output"],
    priors: list[Float[Tensor, " column"]],
) -> Float[Tensor, "column output"]:
    """Of all penalties and these `priors`, the fit that best predicts each row from the others.

    It is zero unless it takes off a fifth of the squared error.
    """
    best, result = 0.8 * data.square().sum(), design.new_zeros(design.shape[1], data.shape[1])
    for prior in priors:
        left, values, right = torch.linalg.svd(design * prior, full_matrices=False)
        projected = left.T @ data
        for penalty in values[0] ** 2 * torch.logspace(-12, 0, 13).to(values):
            kept = values**2 / (values**2 + penalty)
            errors = (data - (left * kept) @ projected) / (1 - left**2 @ kept)[:, None]
            if (total := errors.square().sum()) < best:
                best = total
                result = prior[:, None] * (right.T * (values / (values**2 + penalty))) @ projected
    return result
