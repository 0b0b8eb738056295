"""Reference solvers that generate data. Each module has `generate(samples, resolution, seed=)`."""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use: grids need no scikit-fem.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
