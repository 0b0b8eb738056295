"""What a user may set about each model."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

Width = Annotated[int, Field(gt=0, le=1024, multiple_of=16)]


@dataclass(frozen=True)
class GknSettings:
    """The graph kernel network.

    Attributes:
        channels: The width n of the state.
        hidden: The hidden layers of the kernel network.
        iterations: How often the one kernel is applied.
        radius: Its reach, as a share of the longest side of the training data's box.
        nodes: The Nyström nodes m of a sample.
        sampling: How those are drawn. "importance" puts more where the inputs vary fast.
        smooth: Whether the kernel sees the inputs' local mean, over about the nodes' spacing.
        average: "windowed" weights neighbours by quadrature and a smooth window; "plain" does not.
        residual: Whether an iteration adds to the state or replaces it.
        activation: The nonlinearity.
    """

    channels: PositiveInt = 32
    hidden: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (32, 15)
    iterations: PositiveInt = 6
    radius: PositiveFloat = 0.25
    nodes: PositiveInt = 256
    sampling: Literal["stratified", "importance", "random"] = "stratified"
    smooth: bool = True
    average: Literal["windowed", "plain"] = "windowed"
    residual: bool = True
    activation: Literal["gelu", "relu"] = "gelu"


@dataclass(frozen=True)
class GreenSettings:
    """The Green's function model.

    Attributes:
        coefficients: The most that are fitted together; by default it follows from the budget.
        nodes: On more than twice as many points, the integral runs over so many local means.
    """

    coefficients: Annotated[int, Field(gt=0, le=10_000)] | None = None
    nodes: PositiveInt = 2200


@dataclass(frozen=True)
class MultiscaleSettings:
    """The multiscale model. What is left out follows from the data and the time budget.

    Attributes:
        nodes: About how many nodes the finest lattice may have.
        channels: The widths from the finest level on; the last holds for all coarser ones.
        cycles: How often the model goes down the levels and up again.
    """

    nodes: PositiveInt | None = None
    channels: Annotated[tuple[Width, ...], Field(min_length=1)] | None = None
    cycles: PositiveInt | None = None
