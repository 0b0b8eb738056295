"""The coefficients that are fitted together, as columns of a design matrix."""

import itertools

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from kernop.nn.green import Green
from kernop.nn.green.network import Quadrature
from kernop.nn.green.polynomials import count
from kernop.nn.green.shapes import Places, shapes

FREE_PRIOR = 1e-3  # the variance of u₀ at the start, beside the kernel's


class Columns:
    """They come in `groups` of one term, degree and input, with `priors` that fall with the degree.

    Entry (i, j) of a factor stands for its symmetric part if i ≤ j, and else for the rest, since
    many kernels have none of the latter.
    """

    def __init__(self, network: Green) -> None:
        self.network, plan, degrees = network, network.plan, network.degrees
        self.pairs = [torch.where(degrees[:, None] + degrees <= n) for n in plan.degrees]
        self.free = count(plan.coordinates, plan.free_degree)
        ranks = [torch.arange(n).to(degrees) // 3 + 1 for n in plan.series_lengths]
        terms = [(degrees[i] + degrees[j], i > j, plan.fields, 1.0) for i, j in self.pairs]
        terms += [(rank, 0 * rank, plan.fields, 1.0) for rank in ranks]
        terms += [(degrees[: self.free], degrees.new_zeros(()), 1 + plan.constants, FREE_PRIOR)]
        labels, priors, decay = list[tuple](), [], 3.5 if plan.coordinates == 1 else 6.0
        for term, (degree, odd, inputs, prior) in enumerate(terms):
            labels += itertools.product([term], (2 * degree + odd).tolist(), range(inputs))
            priors.append(prior * (1 + degree.repeat_interleave(inputs)) ** -decay)
        _, groups = np.unique(np.array(labels), axis=0, return_inverse=True)
        self.groups, self.priors = torch.as_tensor(groups, device=degrees.device), torch.cat(priors)

    def design(
        self, targets: Places, sources: Quadrature, forces: Tensor, constants: Tensor
    ) -> Float[Tensor, "target case column"]:
        """The output that each coefficient alone would give."""
        network, left, blocks = self.network, targets.polynomials, []
        factors, series = shapes(
            network.frame, network.plan, targets, sources.places, sources.radii
        )
        forces, one = forces.transpose(0, 1), forces.new_ones(1, forces.shape[1])
        for shape, (i, j) in zip([one, *factors], self.pairs, strict=True):
            right = sources.places.polynomials[:, : j.max() + 1]
            integrals = torch.tensordot(shape[:, None] * right.T, forces, 1)
            ahead, back = (integrals[:, b] * left[:, a, None, None] for a, b in [(i, j), (j, i)])
            blocks.append((ahead + back * (j - i).sign()[:, None, None]).transpose(1, 2))
        for each, length in zip(series, network.plan.series_lengths, strict=True):
            blocks.append(torch.tensordot(each.terms(length), forces, 1).permute(1, 2, 0, 3))
        blocks.append(left[:, None, : self.free, None] * constants[:, None])
        return torch.cat([block.flatten(2) for block in blocks], dim=2)

    def store(self, coefficients: Float[Tensor, "column output"]) -> None:
        network, fields = self.network, self.network.plan.fields
        sizes = [len(i) * fields for i, _ in self.pairs] + [len(network.series) * fields]
        *parts, series, free = coefficients.tensor_split(list(itertools.accumulate(sizes)))
        for factor, (i, j), part in zip(network.factors, self.pairs, parts, strict=True):
            factor[i, j] = part = part.reshape(len(i), *factor.shape[2:])
            factor[j, i] += part * (j - i).sign()[:, None, None]
        network.series[:] = series.reshape(network.series.shape)
        network.free[: self.free] = free.unflatten(0, (self.free, -1))
