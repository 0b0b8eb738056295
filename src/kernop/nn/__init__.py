"""Torch modules."""

from kernop.nn.nnconv import NNConv

__all__ = ["NNConv"]
