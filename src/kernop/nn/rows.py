"""Rows of inputs: NumPy arrays, or tensors where autograd is to follow them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from jaxtyping import Int
from scipy.sparse import csr_array, sparray
from torch import Tensor

from kernop.integral import to_device

Rows: TypeAlias = Any  # np.ndarray | Tensor, with the points on the first axis
# Some of a domain's points, or a matrix that interpolates between them.
Picks: TypeAlias = Int[np.ndarray, " pick"] | slice | csr_array


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: sparray, rows: Tensor) -> Tensor:
        ctx.matrix = matrix
        return torch.from_numpy(matrix @ rows.numpy(force=True)).to(rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, _Product.apply(ctx.matrix.T, gradient)


def mapped(rows: Rows, *matrices: sparray) -> Rows:
    """Apply each of the sparse matrices in turn."""
    for matrix in matrices:
        tracked = torch.is_tensor(rows)
        rows = (
            _Product.apply(matrix, rows)
            if tracked
            else (matrix @ rows).astype(rows.dtype, copy=False)
        )
    return rows


def picked(rows: Rows, which: Picks) -> Rows:
    return mapped(rows, which) if isinstance(which, csr_array) else rows[which]


def joined(parts: Sequence[Rows], axis: int = 1) -> Rows:
    like = next((part for part in parts if torch.is_tensor(part)), None)
    if like is None:
        return np.concatenate(parts, axis=axis)
    return torch.cat([p if torch.is_tensor(p) else like.new_tensor(p) for p in parts], dim=axis)


def turned(rows: Rows, matrix: np.ndarray) -> Rows:
    """rows @ matrix. NumPy's own product would start a second pool of threads."""
    if torch.is_tensor(rows):
        return rows @ rows.new_tensor(matrix)
    return (torch.from_numpy(rows) @ torch.from_numpy(matrix.astype(rows.dtype))).numpy()


def scaled(rows: Rows, factors: np.ndarray) -> Rows:
    return rows * (rows.new_tensor(factors) if torch.is_tensor(rows) else factors)


def added(rows: Rows, others: Rows) -> Rows:
    if torch.is_tensor(rows) or torch.is_tensor(others):
        return torch.as_tensor(rows) + torch.as_tensor(others)
    return rows + others


def repeated(row: Rows, count: int) -> Rows:
    shape = count, len(row)
    return row.expand(shape) if torch.is_tensor(row) else np.broadcast_to(row, shape)


def tensor(rows: Rows, like: Tensor) -> Tensor:
    return rows.to(like) if torch.is_tensor(rows) else to_device(rows, like)


def plain(rows: Rows) -> np.ndarray:
    return rows.numpy(force=True) if torch.is_tensor(rows) else rows
