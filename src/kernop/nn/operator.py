"""What every model is to the code that trains it and predicts with it."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from kernop.geometry import Domain
from kernop.geometry.frame import Frame
from kernop.geometry.symmetry import Matrix
from kernop.nn.memo import Memo
from kernop.nn.rows import Picks, Rows, repeated

T = TypeVar("T")
PREDICTION_BYTES = 2**29


@dataclass(frozen=True, eq=False)
class Case:
    """A sample's scaled inputs, and where its outputs are wanted.

    `region` is the sample's own output domain, if it has one; `targets` may be any points. A case
    that will come again has a `key`, under which what follows from it may be kept.
    """

    name: str
    domain: Domain
    values: Rows  # (point, field)
    constants: Rows  # (constant,)
    targets: Domain
    region: Domain | None = None
    key: Hashable = None

    def rows(self, values: Rows) -> list[Rows]:
        """All the inputs at some places, as blocks of columns, from the field values there."""
        return [values, repeated(self.constants, len(values))]


@dataclass(frozen=True, eq=False)
class Turn:
    """One symmetry, as it acts on a position, and on a row of a case's inputs or outputs.

    Under a `blind` one, a model is not told the position along periodic axes.
    """

    space: Matrix
    inputs: Matrix
    outputs: Matrix
    blind: bool = False

    @cached_property
    def is_identity(self) -> bool:
        return bool(np.trace(self.space) == len(self.space))


class View(NamedTuple):
    """What a model needs to predict `length` of a case's targets; `size` is about its numbers."""

    targets: Picks
    length: int
    size: int
    content: Any
    weights: Float[np.ndarray, " target"] | None = None  # where not the targets' own


class Operator(torch.nn.Module):
    """A map between functions. Its `memo` keeps graphs, and `by_case` what each case adds."""

    def __init__(self) -> None:
        super().__init__()
        self.memo, self.by_case = Memo(PREDICTION_BYTES), Memo(0)

    @contextmanager
    def caching(self, limit: float) -> Iterator[None]:
        """Train, and keep so many bytes."""
        self.memo, self.by_case = (Memo(share * limit, lasting=0.9) for share in (7 / 8, 1 / 8))
        self.train()
        try:
            yield
        finally:
            self.memo, self.by_case = Memo(PREDICTION_BYTES), Memo(0)
            self.eval()

    def kept(self, case: Case, name: str, make: Callable[[], T]) -> T:
        return self.by_case.get(None if case.key is None else (name, case.key), make)

    def draw(self, case: Case, rng: np.random.Generator) -> View:
        """A view for one training step."""
        raise NotImplementedError

    def views(self, case: Case) -> Iterator[View]:
        """Views of bounded size that cover the targets in order."""
        raise NotImplementedError

    def forward(
        self, views: Sequence[View], turns: Sequence[Turn]
    ) -> Float[Tensor, "target output"]:
        """The outputs of each view's problem after its turn, one view after another."""
        raise NotImplementedError


def chunks(count: int, length: int) -> list[slice]:
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


def told_positions(frame: Frame, turn: Turn, blocks: int) -> Float[np.ndarray, " feature"]:
    """1 for each feature in so many blocks of `position_features`, or 0 where `turn` hides it."""
    return np.tile(np.equal(frame.period, 0) | (not turn.blind), blocks).astype(float)


def position_features(
    frame: Frame,
    points: Float[np.ndarray, "point dim"],
    waves: int = 0,
    box: tuple[np.ndarray, np.ndarray] | None = None,
) -> list[Float[np.ndarray, "point dim"]]:
    """Odd and even functions of each coordinate in turn: x and x², then octaves of sine and cosine.

    x runs from −1 to 1 across the frame, or across the `box` of this centre and these extents.
    A periodic axis has waves alone.
    """
    periodic = np.array(frame.period) > 0
    centre, extents = np.where(
        periodic, (frame.centre, frame.extents), box or (frame.centre, frame.extents)
    )
    x = ((points - centre) * (2 / extents)).astype(np.float32)
    features = [x.copy(), 2 * x * x - 1]
    angles = np.pi * x[:, periodic]
    features[0][:, periodic], features[1][:, periodic] = np.sin(angles), np.cos(angles)
    for octave in range(waves):
        angles = np.pi * 2**octave * x * (1 + periodic).astype(np.float32)
        features += np.sin(angles), np.cos(angles)
    return features
