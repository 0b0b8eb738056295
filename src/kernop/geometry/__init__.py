"""Domains, samples and the geometry that kernel integrals need. Nothing here imports torch."""

from kernop.geometry.dataset import Dataset
from kernop.geometry.domain import Domain
from kernop.geometry.grid import Grid
from kernop.geometry.nodes import Nodes, nystrom_nodes, variation
from kernop.geometry.periodic import displacements
from kernop.geometry.sample import Field, Sample
from kernop.geometry.search import Neighbours, radius_search
from kernop.geometry.tangents import tangent_projectors
from kernop.geometry.triangulation import triangulate
from kernop.geometry.walls import Wall, nearest_wall

__all__ = [
    "Dataset",
    "Domain",
    "Field",
    "Grid",
    "Neighbours",
    "Nodes",
    "Sample",
    "Wall",
    "displacements",
    "nearest_wall",
    "nystrom_nodes",
    "radius_search",
    "tangent_projectors",
    "triangulate",
    "variation",
]
