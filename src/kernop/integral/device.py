"""Bring arrays to a device without making the host wait for it, and keep them there."""

from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")


def to_device(array: np.ndarray, like: Tensor) -> Tensor:
    """The array on the device of `like`. Floats take its type; integers and booleans keep theirs.

    On the CPU the result may share the array's memory.
    """
    tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
    if tensor.is_floating_point():
        tensor = tensor.to(like.dtype)
    # A copy from pageable memory may wait for the work that is queued before it.
    return (tensor.pin_memory() if like.is_cuda else tensor).to(like.device, non_blocking=True)


def kept(owner: object, key: Hashable, make: Callable[[], T]) -> T:
    """Tensors that are made once and live as long as `owner`, which may be a frozen dataclass."""
    store = vars(owner).setdefault("_kept", {})
    if key not in store:
        # Autograd refuses what was made in inference mode, and a later use may need it.
        with torch.inference_mode(False):
            store[key] = make()
    return store[key]
