"""Array files, meshes and tables: reading them as datasets, and writing results."""

from kernop.io.destination import write_fields
from kernop.io.formats import write_arrays
from kernop.io.options import ReadOptions
from kernop.io.reading import read

__all__ = ["ReadOptions", "read", "write_arrays", "write_fields"]
