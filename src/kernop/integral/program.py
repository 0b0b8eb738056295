"""A network of kernel integrals with fixed bases, written down as a list of steps.

A small network spends more time between torch's operations than in them. As a list it runs
in one compiled call, forward or backward, and also step by step in plain torch on any device.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from scipy.sparse import csr_array
from torch import Tensor

from kernop.integral.graph import Graph

Shape = tuple[int, int, int]  # of a step's matrices: basis, channels in, channels out


@dataclass(frozen=True, eq=False)
class Stencil:
    """A graph with a fixed basis, and the same with every edge reversed, for the gradient."""

    graph: Graph
    basis: Float[np.ndarray, "row basis"]
    reverse: "Stencil | None" = None

    @classmethod
    def of_matrix(cls, matrix: csr_array, with_reverse: bool = True) -> "Stencil":
        sources = matrix.indices.astype(np.int32, copy=False)
        graph = Graph(matrix.indptr.astype(np.int64), sources, matrix.shape[1])
        reverse = cls.of_matrix(matrix.T.tocsr(), False) if with_reverse else None
        return cls(graph, matrix.data.astype(np.float32, copy=False)[:, None], reverse)

    @cached_property
    def addresses(self) -> list[int]:
        """Those of offsets, sources, rows and basis, and the rows' count; then of the reverse."""
        offsets, sources, rows = self.graph.edges
        own = [address(offsets, np.int64), address(sources, np.int32), address(rows, np.int32)]
        own += address(self.basis, np.float32), len(rows)
        return own + (self.reverse.addresses[:5] if self.reverse else [0] * 5)


def address(array: np.ndarray, dtype: type) -> int:
    assert array.dtype == dtype and array.flags.c_contiguous
    return array.ctypes.data


@dataclass(frozen=True, eq=False)
class Value:
    """`width` channels on the named set of nodes."""

    nodes: str
    width: int


class Step(NamedTuple):
    """out = residual + ∫ κ x + bias, or without a stencil, residual + σ(x) matrix + bias."""

    out: Value
    x: Value
    residual: Value | None
    stencil: str | None = None
    matrices: tuple[Shape, int] | None = None  # their shape, and their place among those of it
    bias: int = 0  # where it starts among all biases
    activated: bool = False
    gain: float = 1.0  # of the first weights


@dataclass(eq=False)
class Program:
    """Steps, of which the last gives the result. Its weights are one stack for each shape."""

    inputs: dict[str, Value] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    stacks: Counter[Shape] = field(default_factory=Counter)
    biases: int = 0

    def input(self, nodes: str, width: int) -> Value:
        self.inputs[nodes] = Value(nodes, width)
        return self.inputs[nodes]

    def resample(self, x: Value, stencil: str, nodes: str, residual: Value | None = None) -> Value:
        """Carry x to other nodes by a stencil with one basis function: a sparse matrix."""
        self.steps.append(Step(Value(nodes, x.width), x, residual, stencil))
        return self.steps[-1].out

    def affine(
        self,
        x: Value,
        width: int,
        residual: Value | None = None,
        *,
        stencil: str | None = None,
        basis: int = 1,
        activated: bool = False,
        gain: float = 1.0,
    ) -> Value:
        """Mix the channels of each node or, with a stencil on the same nodes, of its neighbours."""
        shape = basis, x.width, width
        matrices, out = (shape, self.stacks[shape]), Value(x.nodes, width)
        self.steps.append(Step(out, x, residual, stencil, matrices, self.biases, activated, gain))
        self.stacks[shape] += 1
        self.biases += width
        return out

    @cached_property
    def stencils(self) -> list[str]:
        return list(dict.fromkeys(step.stencil for step in self.steps if step.stencil))

    def first_weights(self) -> list[Tensor]:
        """The stacks, then the biases. A step of gain 1 keeps the variance of its input."""
        stacks = {shape: torch.randn(count, *shape) for shape, count in self.stacks.items()}
        for step in self.steps:
            if step.matrices:
                shape, index = step.matrices
                stacks[shape][index] *= step.gain / (shape[0] * shape[1]) ** 0.5
        return [*stacks.values(), torch.zeros(self.biases)]

    def multiply_adds(self, counts: Mapping[str, float]) -> float:
        """Those of the matrix products in one forward pass, for so many nodes in each set."""
        return sum(counts[s.out.nodes] * np.prod(s.matrices[0]) for s in self.steps if s.matrices)


class Instance(NamedTuple):
    """One sample's part in a program: its inputs, its stencils and the size of each node set."""

    inputs: Mapping[str, Float[np.ndarray | Tensor, "node channel"]]
    stencils: Mapping[str, Stencil]
    counts: Mapping[str, int]


def activation(x: Tensor) -> Tensor:
    """GELU, with a cubic smoothstep from −2 to 2 in place of the normal distribution function."""
    t = x.clamp(-2, 2)
    return x * (0.5 + t * (0.375 - t * t / 32))
