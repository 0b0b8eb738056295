"""Find the linear layer in which a kernel network ends, whatever class the network has."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode


class LastLinear(NamedTuple):
    """The network's output is `input @ weight.T + bias`."""

    input: Tensor
    weight: Tensor
    bias: Tensor | None = None


class _Reached(Exception):
    """Carries the arguments of the last linear layer out of the network."""


class _LinearCalls(TorchFunctionMode):
    """Records the results of `linear`, and leaves the network in place of call number `stop`."""

    def __init__(self, stop: int | None = None) -> None:
        super().__init__()
        self.stop, self.calls = stop, 0
        self.last: tuple[Tensor, int] | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is not torch.nn.functional.linear:
            return func(*args, **kwargs)
        self.calls += 1
        if self.calls == self.stop:
            raise _Reached(LastLinear(*args, **kwargs))
        result = func(*args, **kwargs)
        if self.stop is None:
            self.last = result, result._version
        return result


def last_linear(network: torch.nn.Module, attributes: Tensor) -> LastLinear | Tensor:
    """Run `network` up to its last linear layer or, if it does not end in one, to its end."""
    watcher = _LinearCalls(_final_call(network, attributes))
    try:
        with watcher:
            return network(attributes)
    except _Reached as reached:
        return reached.args[0]


def _final_call(network: torch.nn.Module, attributes: Tensor) -> int:
    """Which call of `linear` gives the output, untouched; 0 if none does.

    Tries two edges, and leaves running statistics and the random state as they were.
    """
    if len(attributes) < 2 or not isinstance(network, torch.nn.Module):
        return 0
    if isinstance(network, torch.jit.ScriptModule):
        return 0
    if any(map(is_lazy, itertools.chain(network.parameters(), network.buffers()))):
        return 0
    device = attributes.device
    with (
        torch.inference_mode(False),
        torch.no_grad(),
        torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type),
    ):
        buffers = {name: buffer.clone() for name, buffer in network.named_buffers()}
        with _LinearCalls() as watcher:
            output = torch.func.functional_call(network, buffers, attributes[:2])
    if watcher.last is None:
        return 0
    result, version = watcher.last
    same = output.data_ptr() == result.data_ptr() and output.numel() == result.numel()
    untouched = same and output.is_contiguous() and result._version == version
    return watcher.calls if untouched and result.shape == (2, result.numel() // 2) else 0
