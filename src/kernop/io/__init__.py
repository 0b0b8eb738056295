"""Array files: reading them as datasets, and writing results."""

from kernop.io.formats import write_arrays
from kernop.io.options import ReadOptions
from kernop.io.reading import read

__all__ = ["ReadOptions", "read", "write_arrays"]
