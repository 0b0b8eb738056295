"""Lattices of fixed physical spacing, of which only the nodes near a domain exist."""

from kernop.geometry.lattice.choice import choose_scales, spanning
from kernop.geometry.lattice.deposit import Deposit
from kernop.geometry.lattice.hierarchy import Hierarchy, Scales
from kernop.geometry.lattice.lattice import Lattice
from kernop.geometry.lattice.level import Level, ball
from kernop.geometry.lattice.sampling import Sampler

__all__ = [
    "Deposit",
    "Hierarchy",
    "Lattice",
    "Level",
    "Sampler",
    "Scales",
    "ball",
    "choose_scales",
    "spanning",
]
