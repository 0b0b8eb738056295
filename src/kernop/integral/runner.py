"""Run a program on a batch, as one differentiable torch operation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.autograd.function import once_differentiable

from kernop.integral.blocks import LANES
from kernop.integral.interpreter import Batch, interpret, scratch_for
from kernop.integral.program import Instance, Program, address
from kernop.integral.schedule import Schedule
from kernop.integral.stepwise import run_reference
from kernop.integral.threads import cores


class Runner:
    """Compiled for float32 on the CPU; plain torch elsewhere, and for inputs that are tensors.

    The widths of inputs must be multiples of 4 and all others of `LANES`. Bases have 1, 4 or 5
    functions.
    """

    def __init__(self, program: Program) -> None:
        for step in program.steps:
            lanes = (
                4
                if step.matrices and not step.stencil and step.x in program.inputs.values()
                else LANES
            )
            assert step.x.width % lanes == step.out.width % LANES == 0
        assert all(basis in (1, 4, 5) for basis, _, _ in program.stacks)
        self.program = program
        self.schedules = {training: Schedule(program, training) for training in (False, True)}
        # Memory kept from the last training step, since fresh pages cost as much as their use.
        self.spare: list[Tensor] = []

    def __call__(
        self, weights: list[Tensor], instances: Sequence[Instance]
    ) -> Float[Tensor, "node channel"]:
        """The results of the instances, one after another."""
        tracked = any(torch.is_tensor(x) for each in instances for x in each.inputs.values())
        training = torch.is_grad_enabled() and any(weight.requires_grad for weight in weights)
        # The compiled gradient runs on reversed stencils, which are not made for prediction.
        one_way = training and not all(s.reverse for i in instances for s in i.stencils.values())
        if tracked or one_way or not (weights[0].is_cpu and weights[0].dtype == torch.float32):
            return run_reference(self.program, weights, instances)
        return _Run.apply(_Pass(self, instances, training), *weights)


class _Pass:
    """The addresses of one batch, and the arrays behind them, kept alive."""

    def __init__(self, runner: Runner, instances: Sequence[Instance], training: bool) -> None:
        program, schedule = runner.program, runner.schedules[training]
        self.runner, self.schedule, self.instances = runner, schedule, instances
        counts = np.array([schedule.counts(each.counts) for each in instances])
        sizes = schedule.sizes(counts)
        self.work = int(sizes.sum()) * LANES
        space = runner.spare.pop() if runner.spare else torch.empty(0)
        self.space = space if len(space) >= sizes.sum() else torch.empty(sizes.sum() * 9 // 8)
        slots = np.empty((len(instances), len(schedule.slots)), np.int64)
        slots[:, schedule.external :] = _places(self.space, sizes)
        for row, each in zip(slots, instances, strict=True):
            for slot, (name, value) in enumerate(program.inputs.items()):
                rows = each.inputs[name]
                assert isinstance(rows, np.ndarray)
                assert rows.shape == (each.counts[name], value.width)
                row[slot] = address(rows, np.float32)
        stencils = [
            [each.stencils[name].addresses for name in program.stencils] for each in instances
        ]
        self.batch = Batch(slots, counts, np.array(stencils).reshape(len(instances), -1, 5))
        result = program.steps[-1].out
        self.rows, self.width = counts[:, schedule.node_sets.index(result.nodes)], result.width

    def run(self, calls: np.ndarray, weights: list[Tensor], slot: int, array: Tensor) -> np.ndarray:
        """Run the calls with `array` in an external slot; give each thread's weight gradients."""
        self.batch.slots[:, self.schedule.external + slot] = _places(array, self.rows * self.width)
        flat = torch.cat([weight.flatten() for weight in weights]).numpy(force=True)
        with cores(self.work) as threads:
            gradients = np.zeros((threads, len(flat) if slot == -1 else 0), np.float32)
            interpret(calls, self.batch, flat, gradients, scratch_for(calls, threads))
        return gradients

    def release(self) -> None:
        self.runner.spare[:] = [self.space]
        del self.space, self.batch


def _places(array: Tensor, sizes: np.ndarray) -> np.ndarray:
    """The addresses of consecutive pieces of `array`."""
    return array.data_ptr() + array.element_size() * (sizes.cumsum().reshape(sizes.shape) - sizes)


class _Run(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, job: _Pass, *weights: Tensor) -> Tensor:
        out = weights[0].new_empty(job.rows.sum(), job.width)
        job.run(job.schedule.forward, list(weights), -2, out)
        ctx.job = job
        ctx.save_for_backward(*weights)
        if not len(job.schedule.backward):
            job.release()
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (*stacks, biases), job = ctx.saved_tensors, ctx.job
        transposed = [*(stack.mT for stack in stacks), biases]
        sums = job.run(job.schedule.backward, transposed, -1, gradient.contiguous()).sum(axis=0)
        job.release()
        pieces = torch.from_numpy(sums).split([weight.numel() for weight in transposed])
        return None, *(piece.view_as(w) for piece, w in zip(pieces, [*stacks, biases], strict=True))
