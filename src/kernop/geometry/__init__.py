"""Domains, samples and the geometry that kernel integrals need. Nothing here imports torch."""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use: reading needs no Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
