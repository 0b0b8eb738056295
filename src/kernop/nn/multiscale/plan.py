"""Everything that fixes a multiscale model but its weights, and the steps that follow from it."""

from dataclasses import dataclass
from typing import Literal

from kernop.geometry.lattice import Scales
from kernop.geometry.symmetry import Action
from kernop.integral.blocks import LANES
from kernop.integral.program import Program, Value
from kernop.nn.settings import Width

WALL_SCALES = 6


@dataclass(frozen=True)
class MultiscalePlan:
    """Levels are numbered from the finest.

    Attributes:
        head: The width of the network at each target. It is 0 where the training points were the
            lattice's own nodes: nothing can then be learnt between them, so nothing is.
        shape: What tells the model about a domain beside its nodes: the distance and direction
            to the walls, or the mass and the centroid at each node.
        embedded: Whether the domain is a curve or surface in a larger space.
        apart: Whether the outputs lie in a region of their own.
        waves: Octaves of sines and cosines of the position.
        finest_detail: The least distance from a wall that the training meshes resolve.
        targets: The most of a sample's targets in one training step.
    """

    scales: Scales
    inputs: int
    outputs: int
    channels: tuple[Width, ...]
    cycles: int
    head: int
    shape: Literal["walls", "moments"] | None
    embedded: bool
    apart: bool
    waves: int
    finest_detail: float
    targets: int

    @property
    def base(self) -> int:
        return len(self.scales.regions)

    @property
    def basis(self) -> int:
        return 5 if self.scales.base.dim == 3 else 4

    def geometry(self, at_nodes: bool) -> list[tuple[Action, int]]:
        """The features that follow the inputs, at nodes or at targets; see `features`."""
        blocks: list[tuple[Action, int]] = [("vector", 1), ("even", 1)] * (1 + self.waves)
        if self.shape == "walls":
            blocks += [("scalar", WALL_SCALES), ("vector", 1)]
        if self.shape == "moments" and at_nodes:
            blocks += [("scalar", 1), ("vector", 1)] * (1 + self.apart)
        if self.shape and self.embedded and not (at_nodes and self.apart):
            blocks += [("tensor", 1)]
        return blocks

    def features(self, at_nodes: bool) -> int:
        """Their number with the inputs, rounded up as the compiled loops need."""
        dim = self.scales.base.dim
        sizes = {"scalar": 1, "vector": dim, "even": dim, "tensor": dim * dim}
        count = self.inputs + sum(sizes[action] * n for action, n in self.geometry(at_nodes))
        return count + -count % 4


def write_program(plan: MultiscalePlan) -> Program:
    """Lift; V-cycles of residual blocks, as in multigrid; interpolate to the targets; project.

    The finest level is the dearest, so only the last cycle returns to it.
    """
    program, widths = Program(), plan.channels
    outputs, gain = plan.outputs + -plan.outputs % LANES, 0.3
    states: dict[int, Value] = {}

    def block(x: Value, stencil: str | None) -> Value:
        basis = plan.basis if stencil else 1
        hidden = program.affine(
            x, x.width, stencil=stencil, basis=basis, gain=0.6 if stencil else 1
        )
        return program.affine(hidden, x.width, x, activated=True, gain=gain)

    def smooth(level: int) -> None:
        states[level] = block(states[level], f"within {level}")

    def descend(level: int) -> None:
        averages = program.resample(states[level - 1], f"down {level - 1}", f"level {level}")
        states[level] = program.affine(averages, widths[level], states.get(level))
        smooth(level)

    def ascend(level: int) -> None:
        coarse = program.affine(states[level + 1], widths[level], gain=0.5)
        states[level] = program.resample(coarse, f"up {level}", f"level {level}", states[level])
        smooth(level)

    for level in range(plan.base + 1):
        features = program.input(f"level {level}", plan.features(at_nodes=True))
        states[level] = program.affine(features, widths[level])
    coarsest = len(widths) - 1
    for cycle in range(plan.cycles):
        for level in range(2 if cycle else 1, coarsest + 1):
            descend(level)
        smooth(coarsest)
        for level in reversed(range(0 if cycle == plan.cycles - 1 else 1, coarsest)):
            ascend(level)

    if not plan.head:
        program.resample(program.affine(states[0], outputs, gain=0.2), "out 0", "targets")
        return program
    x = program.affine(program.input("targets", plan.features(at_nodes=False)), plan.head)
    for level in range(plan.base + 1):
        latent = program.affine(states[level], plan.head, gain=(plan.base + 1) ** -0.5)
        x = program.resample(latent, f"out {level}", "targets", x)
    program.affine(block(block(x, None), None), outputs, gain=0.2)
    return program
