"""The input fields at a model's targets."""

import numpy as np

from kernop.geometry.lattice import Sampler
from kernop.nn.operator import Case
from kernop.nn.rows import Picks, picked


def inputs_at(case: Case, which: Picks) -> Picks:
    """What picks them at some of the targets. It depends on the two domains alone."""
    if case.targets.key == case.domain.key:
        return which
    points = picked(case.targets.points, which)
    return Sampler(case.domain).at(points) if case.values.shape[1] else np.zeros(len(points), int)
