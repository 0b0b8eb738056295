"""Shift and scale each component of the fields, in float64."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from kernop.geometry.symmetry import Matrix
from kernop.nn.rows import Rows


class Scaling(torch.nn.Module):
    """A component that never varied has scale 0: it is ignored as input, and exact as output."""

    mean: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size, dtype=torch.float64))
        self.register_buffer("scale", torch.ones(size, dtype=torch.float64))

    def fit(self, moments: Float[np.ndarray, "sample 2 number"], turns: Sequence[Matrix]) -> None:
        """Over the samples and their images, so that scaling and turning commute."""
        means, variances = moments.swapaxes(0, 1)
        mean = np.mean([means.mean(axis=0) @ turn for turn in turns], axis=0)
        squares = variances.mean(axis=0) + ((means - mean) ** 2).mean(axis=0)
        scale = np.sqrt(np.mean([squares @ abs(turn) for turn in turns], axis=0))
        self.mean.copy_(torch.from_numpy(mean))
        self.scale.copy_(torch.from_numpy(scale * (scale > 1e-12 * abs(mean))))

    def encode(self, rows: Rows) -> Rows:
        if torch.is_tensor(rows):
            return (rows - self.mean.cpu()) / self.scale.where(self.scale > 0, torch.inf).cpu()
        mean, scale = self.mean.numpy(force=True), self.scale.numpy(force=True)
        return ((rows - mean) / np.where(scale, scale, np.inf)).astype(np.float32)

    def decode(self, rows: Rows) -> Rows:
        if torch.is_tensor(rows):
            return rows * self.scale.cpu() + self.mean.cpu()
        return rows * self.scale.numpy(force=True) + self.mean.numpy(force=True)
