"""Turn a program and its gradient into tables of calls, for the loop in `interpreter`."""

import itertools
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kernop.integral.program import Program, Value

NONE = -1


class Call(NamedTuple):
    """A step as the loop reads it. The first four are values; in a table, their slots."""

    x: Value
    out: Value | None
    residual: Value | None
    saved: Value | None = None
    stencil: int = NONE
    matrix: int = NONE
    bias: int = NONE
    basis: int = 1
    width: int = 0
    activated: int = 0


class Schedule:
    """The calls, and the slots that hold their values.

    The first slots are the caller's arrays: the inputs, the result and its gradient. A value that
    nothing reads again gives its slot to a later one, which keeps the working set in the cache.
    """

    def __init__(self, program: Program, training: bool) -> None:
        self.node_sets = list(dict.fromkeys(v.nodes for s in program.steps for v in (s.x, s.out)))
        result = program.steps[-1].out
        seed = Value(result.nodes, result.width)
        forward = _forward_calls(program)
        calls = forward + (_backward_calls(program, forward, seed) if training else [])
        self.slots = [*program.inputs.values(), result, seed]
        self.external = len(self.slots)
        table = self._table(calls)
        self.forward, self.backward = table[: len(forward)], table[len(forward) :]
        own = self.slots[self.external :]
        self._nodes = [self.node_sets.index(value.nodes) for value in own]
        self._widths = np.array([value.width for value in own])

    def counts(self, counts: Mapping[str, int]) -> list[int]:
        return [counts[name] for name in self.node_sets]

    def sizes(self, counts: np.ndarray) -> np.ndarray:
        """The numbers in each of the schedule's own slots, for each row of `counts`."""
        return counts[:, self._nodes] * self._widths

    def _table(self, calls: list[Call]) -> np.ndarray:
        slot_of: dict[Value | None, int] = {None: NONE} | {v: i for i, v in enumerate(self.slots)}
        last_use = {value: index for index, call in enumerate(calls) for value in call[:4]}
        free: dict[tuple[str, int], list[int]] = defaultdict(list)
        rows = []
        for index, call in enumerate(calls):
            if call.out and call.out not in slot_of:
                spare = free[call.out.nodes, call.out.width]
                if not spare:
                    spare.append(len(self.slots))
                    self.slots.append(call.out)
                slot_of[call.out] = spare.pop()
            nodes = self.node_sets.index((call.out or call.x).nodes)
            rows.append([*(slot_of[value] for value in call[:4]), *call[4:], call.x.width, nodes])
            for value in dict.fromkeys(call[:4]):
                if value and last_use[value] == index and slot_of[value] >= self.external:
                    free[value.nodes, value.width].append(slot_of[value])
        return np.array(rows, np.int64)


def _forward_calls(program: Program) -> list[Call]:
    """Weights are numbered as in their flat concatenation; stencil 2i + 1 is 2i reversed."""
    sizes = [count * int(np.prod(shape)) for shape, count in program.stacks.items()]
    *starts, biases = itertools.accumulate(sizes, initial=0)
    start_of = dict(zip(program.stacks, starts, strict=True))
    calls = []
    for step in program.steps:
        call = Call(step.x, step.out, step.residual, width=step.out.width, activated=step.activated)
        if step.stencil:
            call = call._replace(stencil=2 * program.stencils.index(step.stencil))
        if step.matrices:
            shape, index = step.matrices
            matrix = start_of[shape] + index * int(np.prod(shape))
            call = call._replace(matrix=matrix, bias=biases + step.bias, basis=shape[0])
        calls.append(call)
    return calls


def _backward_calls(program: Program, forward: list[Call], seed: Value) -> list[Call]:
    """Each call again, last first, on reversed edges and with transposed matrices."""
    gradient, calls = {forward[-1].out: seed}, []
    for call in reversed(forward):
        incoming = gradient[call.out]
        if call.residual:
            total = incoming
            if call.residual in gradient:
                total = Value(incoming.nodes, incoming.width)
                calls.append(Call(incoming, total, gradient[call.residual], width=total.width))
            gradient[call.residual] = total
        out = None if call.x in program.inputs.values() else Value(call.x.nodes, call.x.width)
        calls.append(
            call._replace(
                x=incoming,
                out=out,
                residual=gradient.get(call.x),
                saved=None if call.matrix == NONE else call.x,
                stencil=NONE if call.stencil == NONE else call.stencil + 1,
                width=call.x.width,
            )
        )
        if out:
            gradient[call.x] = out
    return calls
