"""The points of a mesh together with its cells' centres, for outputs that lie on both."""

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from kernop.geometry.domain import Domain
from kernop.geometry.lattice import Sampler


class BothPlaces:
    """`rows` and `spread` are indexed by whether a field lies on the cells."""

    def __init__(self, mesh: Domain) -> None:
        centres = mesh.cell_centres()
        points, weights = np.r_[mesh.points, centres.points], np.r_[mesh.weights, centres.weights]
        self.domain = Domain(points, weights=weights / 2, period=mesh.period, dim=mesh.dim)
        self.rows = slice(len(mesh)), slice(len(mesh), None)
        pairs = (
            (eye_array(len(mesh)), Sampler(mesh).at(centres.points)),
            (mesh.cell_means, eye_array(len(centres))),
        )
        self.spread: list[csr_array] = [vstack(pair, format="csr") for pair in pairs]


def both_places(mesh: Domain) -> BothPlaces:
    return mesh.derived("both places", lambda: BothPlaces(mesh))
