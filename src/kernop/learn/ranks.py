"""Where a run computes: its device, and the other processes of `torch.distributed`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numba
import torch
from torch import Tensor, distributed

from kernop.errors import KernopError

T = TypeVar("T")


def chosen_device(name: str | torch.device | None) -> torch.device:
    """By default a GPU where there is one: under torchrun, that of the local rank."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError:
        device = torch.device("meta")
    if device.type not in ("cpu", "cuda"):
        raise KernopError(f'"{name}" is no device that kernop runs on. Use cpu, cuda or cuda:N.')
    if device.type == "cuda":
        index = int(os.environ.get("LOCAL_RANK", 0)) if device.index is None else device.index
        if index >= torch.cuda.device_count():
            raise KernopError(
                f"There is no GPU {index}: torch finds {torch.cuda.device_count()}. "
                "Use --device cpu, or start one process for each GPU."
            )
        device = torch.device("cuda", index)
    return device


class Ranks:
    """One process, unless a group exists. The host's numbers go by gloo, and wait for no GPU."""

    def __init__(self) -> None:
        self.count = distributed.get_world_size() if distributed.is_initialized() else 1
        self.own = distributed.get_rank() if self.count > 1 else 0
        self.on_this_machine = int(os.environ.get("LOCAL_WORLD_SIZE", 1))

    def share(self, items: Sequence[T]) -> Sequence[T]:
        """Each item goes to exactly one rank."""
        return items[self.own :: self.count]

    def add(self, tensor: Tensor) -> Tensor:
        return self._together(distributed.all_reduce, tensor)

    def greatest(self, *numbers: float) -> list[float]:
        if self.count == 1:
            return list(numbers)
        tensor = torch.tensor(numbers, dtype=torch.float64)
        return self._together(distributed.all_reduce, tensor, distributed.ReduceOp.MAX).tolist()

    def follow_first(self, tensor: Tensor) -> Tensor:
        return self._together(distributed.broadcast, tensor, 0)

    def _together(self, operation: Callable, tensor: Tensor, *arguments: Any) -> Tensor:
        if self.count > 1:
            try:
                operation(tensor, *arguments)
            except RuntimeError as error:
                raise KernopError(
                    f"Rank {self.own} has lost another process of the run. Start the run again "
                    "with --resume."
                ) from error
        return tensor


@contextmanager
def launched(device: torch.device) -> Iterator[Ranks]:
    """Join the processes that torchrun has started, unless the caller has done so."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or distributed.is_initialized():
        yield Ranks()
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    ranks = Ranks()
    if torch.get_num_threads() == 1:  # torchrun's default would leave cores idle
        torch.set_num_threads(
            max(1, numba.config.NUMBA_DEFAULT_NUM_THREADS // ranks.on_this_machine)
        )
    try:
        yield ranks
    finally:
        distributed.destroy_process_group()
