"""Torch modules: the layers and the models."""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use: importing torch takes seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
