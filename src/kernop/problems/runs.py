"""What all generators share: the checks of their sizes, and solving many samples on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import numpy as np

from kernop.errors import KernopError

Arrays = dict[str, np.ndarray]
Progress = Callable[[int], None]
Result = TypeVar("Result")


def require_at_least(least: int, name: str, value: float) -> None:
    if not value >= least:
        raise KernopError(f"The {name} is {value}. It must be at least {least}.")


def random_stream(seed: int, index: int) -> np.random.Generator:
    require_at_least(0, "seed", seed)
    require_at_least(0, "index", index)
    return np.random.default_rng([seed, index])


def check_nodes(resolution: int, stride: int) -> None:
    """Refuse a grid without inner nodes, or a stride that loses its far end."""
    require_at_least(3, "resolution", resolution)
    require_at_least(1, "stride", stride)
    if (resolution - 1) % stride:
        raise KernopError(
            f"A stride of {stride} misses the far end of {resolution} nodes. "
            f"Choose a divisor of {resolution - 1}."
        )


def single(fields: Mapping[str, np.ndarray], stride: int = 1) -> Arrays:
    """Every `stride`-th value along each axis, in float32."""
    return {
        name: values[(slice(None, None, stride),) * values.ndim].astype(np.float32)
        for name, values in fields.items()
    }


def solved(
    solve: Callable[[int], Result],
    indices: Iterable[int],
    workers: int | None = None,
    progress: Progress | None = None,
) -> Iterator[Result]:
    """`solve(i)` for each index, in order. Only two results for each worker are held at a time."""
    workers = workers or numba.config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
    pool = ThreadPoolExecutor(workers)

    def started() -> Iterator[Future[Result]]:
        ahead: deque[Future[Result]] = deque()
        for index in indices:
            ahead.append(pool.submit(solve, index))
            if len(ahead) == 2 * workers:
                yield ahead.popleft()
        yield from ahead

    try:
        for done, future in enumerate(started(), 1):
            yield future.result()
            if progress:
                progress(done)
    finally:
        pool.shutdown(cancel_futures=True)


def stacked(rows: Iterable[Mapping[str, np.ndarray]], count: int) -> Arrays:
    """Gather `count` rows along a new first axis."""
    arrays: Arrays = {}
    for i, row in enumerate(rows):
        for name, values in row.items():
            if i == 0:
                arrays[name] = np.empty((count, *values.shape), values.dtype)
            arrays[name][i] = values
    return arrays


def generator(arrays: Callable[..., Arrays]) -> Callable[..., Arrays]:
    """The function that stacks the first samples of `arrays`."""

    def generate(
        samples: int,
        resolution: int | None = None,
        *,
        workers: int | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Arrays:
        """Float32 arrays with the samples on axis 0. `options`, such as `seed`, go to `arrays`.

        Sample i depends on (seed, i) alone. `workers` defaults to all cores, and `progress` is
        called with the number of samples done.
        """
        require_at_least(1, "number of samples", samples)
        size = () if resolution is None else (resolution,)
        rows = solved(
            lambda i: arrays(*size, index=i, **options), range(samples), workers, progress
        )
        return stacked(rows, samples)

    return generate
