"""Domains, samples and the geometry that kernel integrals need. Nothing here imports torch."""

from kernop.geometry.dataset import Dataset
from kernop.geometry.domain import Domain
from kernop.geometry.grid import Grid
from kernop.geometry.sample import Field, Sample

__all__ = ["Dataset", "Domain", "Field", "Grid", "Sample"]
