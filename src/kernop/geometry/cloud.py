"""Dimension, weights and spacing of bare points."""

import numpy as np
from scipy.spatial import KDTree


class Cloud:
    def __init__(self, points: np.ndarray, period: np.ndarray, dim: int | None) -> None:
        self.dim = dim or int(np.linalg.matrix_rank(points - points[0]))
        self.spacing = KDTree(points).query(points, [min(5, len(points))])[0][:, 0]
        self.weights = self.spacing**self.dim * (2, np.pi, 4 * np.pi / 3)[self.dim - 1] / 4
