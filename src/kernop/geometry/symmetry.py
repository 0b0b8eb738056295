"""The reflections of a box and the swaps of its axes, and how they act on components."""

import itertools
from collections.abc import Iterable
from typing import Literal

import numpy as np
from jaxtyping import Float
from scipy.linalg import block_diag

from kernop.errors import KernopError
from kernop.geometry.frame import Frame

Symmetry = Literal["mirror", "box"]
# "even" has a component for each axis, like x² and y²: swaps move them, reflections do not.
Action = Literal["scalar", "vector", "tensor", "even"]
Matrix = Float[np.ndarray, "row column"]

ALIKE = 0.05  # sides that differ by less may be swapped


def turns(symmetry: Symmetry | None, frame: Frame) -> list[Matrix]:
    """The group as signed permutation matrices, the identity first."""
    identity = np.eye(frame.dim)
    if symmetry is None:
        return [identity]
    swaps = [identity]
    if symmetry == "box":
        sides = np.stack([frame.extents, frame.period], axis=1)
        orders = map(list, itertools.permutations(range(frame.dim)))
        swaps = [identity[o] for o in orders if np.allclose(sides[o], sides, rtol=ALIKE, atol=0)]
        if len(swaps) == 1 and frame.dim > 1:
            raise KernopError(
                f'The symmetry "box" swaps axes, but no two of the box\'s sides '
                f'{frame.extents.tolist()} are alike in length and period. Use "mirror".'
            )
    return [
        swap * signs for swap in swaps for signs in itertools.product((1, -1), repeat=frame.dim)
    ]


def representation(blocks: Iterable[tuple[Action, int]], turn: Matrix) -> Matrix:
    """R such that `row @ R` turns a row of components: so many copies of each action in turn."""
    actions = {
        "scalar": np.eye(1),
        "vector": turn,
        "tensor": np.kron(turn, turn),
        "even": abs(turn),
    }
    parts = [np.kron(np.eye(copies), actions[action].T) for action, copies in blocks if copies]
    return block_diag(np.empty((0, 0)), *parts).astype(np.float32)
