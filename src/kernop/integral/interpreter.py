"""The loop that runs a `Schedule`: each call in one pass over blocks of nodes that fit the cache.

With few channels a matrix product is too thin for BLAS, and a separate pass over memory costs as
much as the arithmetic. Arrays arrive as addresses, so a batch of unlike samples needs no joining.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import carray, njit, prange, types
from numba.extending import intrinsic

from kernop.integral import blocks
from kernop.integral.loops import Sizes, sweep_part

_BLOCK = 48


class Batch(NamedTuple):
    """One row a sample."""

    slots: np.ndarray  # the address of each slot
    counts: np.ndarray  # the nodes in each set
    stencils: np.ndarray  # each stencil's `Stencil.addresses`


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), emit


@njit(cache=True)
def _slot(addresses: np.ndarray, slot: int, size: int) -> np.ndarray:
    return carray(_pointer(addresses[slot]), size if slot >= 0 else 0, np.float32)


@njit(cache=True)
def _call(
    call: np.ndarray,
    batch: Batch,
    sample: int,
    part: int,
    parts: int,
    weights: np.ndarray,
    gradients: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """One part of one call. With `saved`, x is a gradient, and that of the weights is summed."""
    stencil, matrix_at, bias_at, basis = call[4], call[5], call[6], call[7]
    width, activated, channels = call[8], call[9], call[10]
    count, slots, depth = batch.counts[sample, call[11]], batch.slots[sample], basis * channels
    x, out = _slot(slots, call[0], count * channels), _slot(slots, call[1], count * width)
    residual, saved = _slot(slots, call[2], count * width), _slot(slots, call[3], count * width)
    none, matrix_end = weights[:0], matrix_at + depth * width
    bias = none if len(saved) else weights[bias_at : bias_at + width]
    addresses = batch.stencils[sample, stencil]
    h, sizes = _slot(addresses, np.int64(3), np.int64(0)), Sizes(basis, channels, 0, 0)
    edges = (
        carray(_pointer(addresses[0]), count + 1, np.int64),
        carray(_pointer(addresses[1]), 0, np.int32),
        carray(_pointer(addresses[2]), addresses[4], np.int32),
    )
    z, y, active = scratch[: _BLOCK * depth], scratch[_BLOCK * depth :], scratch[-_BLOCK * width :]
    stop = count * (part + 1) // parts
    for first in range(count * part // parts, stop, _BLOCK):
        last = min(first + _BLOCK, stop)
        rows, items, shift, adjoint = last - first, (first, first, last), np.int64(0), np.bool_(0)
        own, here = x[first * channels : last * channels], slice(first * width, last * width)
        if stencil < 0:
            if activated and not len(saved):
                blocks.activate(own, z)
            else:
                blocks.add(own, none, z)
        elif basis == 1:
            sweep_part(blocks.ONE_ROW, edges, sizes, h, x, z, items, shift, adjoint)
        elif basis == 4:
            sweep_part(blocks.FOUR_ROWS, edges, sizes, h, x, z, items, shift, adjoint)
        else:
            sweep_part(blocks.FIVE_ROWS, edges, sizes, h, x, z, items, shift, adjoint)
        if matrix_at >= 0 and len(out):
            blocks.multiply(z, weights[matrix_at:matrix_end], bias, y, rows, width)
        if len(saved):
            if activated:
                blocks.activate(saved[here], active)
                blocks.times_slope(saved[here], y)
            sums = gradients[matrix_at:matrix_end]
            blocks.add_correlation(
                active if activated else saved[here], z, sums, rows, width, sizes
            )
            blocks.add_rows(own, gradients[bias_at : bias_at + channels])
        if len(out):
            blocks.add((y if matrix_at >= 0 else z)[: rows * width], residual[here], out[here])


@njit(cache=True)
def _share(
    calls: np.ndarray,
    batch: Batch,
    weights: np.ndarray,
    gradients: np.ndarray,
    scratch: np.ndarray,
    thread: int,
    parts: int,
) -> None:
    for task in range(thread, len(batch.slots) * parts, len(scratch)):
        sample, part = divmod(task, parts)
        for row in range(len(calls)):
            _call(
                calls[row], batch, sample, part, parts, weights, gradients[thread], scratch[thread]
            )


@njit(cache=True, parallel=True)
def interpret(
    calls: np.ndarray, batch: Batch, weights: np.ndarray, gradients: np.ndarray, scratch: np.ndarray
) -> None:
    """Run the calls on as many threads as `gradients` and `scratch` have rows.

    A thread takes whole samples through all the calls. If samples do not go round, each is cut
    into parts, and the threads meet after every call.
    """
    threads, samples = len(scratch), len(batch.slots)
    parts = threads if 4 * (-samples % threads) > samples else 1
    if threads == 1:
        _share(calls, batch, weights, gradients, scratch, np.int64(0), parts)
        return
    length = len(calls) if parts == 1 else 1
    for start in range(0, len(calls), length):
        some = calls[start : start + length]
        for thread in prange(threads):
            _share(some, batch, weights, gradients, scratch, np.int64(thread), parts)


def scratch_for(calls: np.ndarray, threads: int) -> np.ndarray:
    basis, width, channels = calls[:, 7], calls[:, 8], calls[:, 10]
    return np.zeros((threads, _BLOCK * (basis * channels + 2 * width).max()), np.float32)
