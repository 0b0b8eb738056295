"""PyTorch's .pt files: a dictionary of tensors. Nested names are joined, as in "train/u"."""

import pickle
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from kernop.errors import KernopError
from kernop.io.formats.stored import NOT_AN_ARRAY, Contents, loaded


def scan(path: Path) -> Contents:
    try:
        with warnings.catch_warnings(action="ignore"):
            saved = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise KernopError(
            f"{path} holds pickled objects other than tensors, or is damaged. Such objects are "
            "never loaded. Save a dictionary of tensors."
        ) from None
    if not isinstance(saved, Mapping):
        raise KernopError(
            f"{path} holds a {type(saved).__name__}, not named arrays. Save a dictionary of "
            "tensors, each with the samples on its first axis."
        )
    return _flatten(saved, "")


def _flatten(saved: Mapping, prefix: str) -> Contents:
    contents: Contents = {}
    for key, value in saved.items():
        name = f"{prefix}{key}"
        if isinstance(value, Mapping):
            contents |= _flatten(value, f"{name}/")
        elif torch.is_tensor(value) and value.layout == torch.strided and not value.is_quantized:
            narrow = value.is_floating_point() and value.itemsize < 4  # NumPy has no bfloat16
            contents[name] = loaded((value.float() if narrow else value).numpy(force=True))
        else:
            contents[name] = NOT_AN_ARRAY
    return contents


def write(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    tensors = {name: torch.from_numpy(np.ascontiguousarray(a)) for name, a in arrays.items()}
    try:
        torch.save(tensors, path)
    except RuntimeError as error:
        raise OSError("the disk is full or failing") from error
