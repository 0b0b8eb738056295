"""Run a program step by step in torch: on any device, and with derivatives for its inputs.

A value holds the nodes of all instances, one after another, so a step is one operation a batch.
"""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from kernop.integral.device import kept, to_device
from kernop.integral.graph import Graph
from kernop.integral.operator import kernel_integral
from kernop.integral.program import Instance, Program, Stencil, activation


def run_reference(
    program: Program, weights: list[Tensor], instances: Sequence[Instance]
) -> Float[Tensor, "node channel"]:
    """The results of the instances, one after another."""
    *stacked, like = weights
    # Cut apart once: the gradient of each separate slice would be as large as the whole.
    stacks = {shape: stack.unbind() for shape, stack in zip(program.stacks, stacked, strict=True)}
    biases = iter(like.split([step.out.width for step in program.steps if step.matrices]))
    stencils = {
        name: _together([each.stencils[name] for each in instances], like)
        for name in program.stencils
    }
    known = {
        value: _joined([each.inputs[name] for each in instances], like)
        for name, value in program.inputs.items()
    }
    last_use = {value: step for step in program.steps for value in (step.x, step.residual) if value}
    for step in program.steps:
        x = activation(known[step.x]) if step.activated else known[step.x]
        matrices = stacks[step.matrices[0]][step.matrices[1]] if step.matrices else None
        if step.stencil:
            graph, basis, copies = stencils[step.stencil]
            values = x.unflatten(0, (copies, graph.source_count))
            x = kernel_integral(graph, basis, values, matrices).flatten(0, 1)
            x = x if matrices is None else x + next(biases)
        elif matrices is not None:
            x = torch.addmm(next(biases), x, matrices.squeeze(0))
        known[step.out] = x + known[step.residual] if step.residual else x
        known = {v: x for v, x in known.items() if last_use.get(v) is not step}
    return known[program.steps[-1].out]


def _together(stencils: list[Stencil], like: Tensor) -> tuple[Graph, Tensor, int]:
    """The graph, the basis and the number of copies: one for each, or one on their union."""
    first = stencils[0]
    if all(stencil is first for stencil in stencils):
        return first.graph, _basis(first, like)[None], len(stencils)
    bases = [_basis(stencil, like) for stencil in stencils]
    if all(s.graph is first.graph and s.basis.shape == first.basis.shape for s in stencils):
        return first.graph, torch.stack(bases), len(stencils)
    union = Graph.join([stencil.graph for stencil in stencils], [len(basis) for basis in bases])
    return union, torch.cat(bases)[None], 1


def _basis(stencil: Stencil, like: Tensor) -> Tensor:
    return kept(stencil, (like.device, like.dtype), lambda: to_device(stencil.basis, like))


def _joined(inputs: list[np.ndarray | Tensor], like: Tensor) -> Tensor:
    if not any(map(torch.is_tensor, inputs)):
        return to_device(np.concatenate(inputs), like)
    return torch.cat([x.to(like) if isinstance(x, Tensor) else to_device(x, like) for x in inputs])
