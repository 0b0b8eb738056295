"""What all generators share: the checks of their sizes, and solving many samples on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np

from kernop.errors import KernopError
from kernop.geometry import Dataset, Sample
from kernop.io.streaming import Shapes, stacked

Arrays = dict[str, np.ndarray]
Progress = Callable[[int], None]
Result = TypeVar("Result")


class Recipe(NamedTuple):
    """A problem on a grid: the shapes of one sample's fields, and the function from i to those."""

    shapes: Shapes
    solve: Callable[[int], Arrays]


def require_at_least(least: int, name: str, value: float) -> None:
    if not value >= least:
        raise KernopError(f"The {name} is {value}. It must be at least {least}.")


def random_stream(seed: int, index: int) -> np.random.Generator:
    require_at_least(0, "seed", seed)
    require_at_least(0, "index", index)
    return np.random.default_rng([seed, index])


def node_shape(resolution: int, stride: int, dim: int) -> tuple[int, ...]:
    """The shape of every `stride`-th node of a grid with both ends."""
    require_at_least(3, "resolution", resolution)
    require_at_least(1, "stride", stride)
    if (resolution - 1) % stride:
        raise KernopError(
            f"A stride of {stride} misses the far end of {resolution} nodes. "
            f"Choose a divisor of {resolution - 1}."
        )
    return ((resolution - 1) // stride + 1,) * dim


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


def generator(recipe: Callable[..., Recipe]) -> Callable[..., Arrays]:
    """The `generate` of a problem on a grid."""

    def generate(
        samples: int,
        *resolution: int,
        workers: int | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Arrays:
        """Float32 arrays with the samples on axis 0. `resolution` and `options` go to `recipe`.

        Sample i depends on (seed, i) alone. `workers` defaults to all cores, and `progress` is
        called with the number of samples done.
        """
        require_at_least(1, "number of samples", samples)
        shapes, solve = recipe(*resolution, **options)
        return stacked(solved(solve, range(samples), workers, progress), samples, shapes)

    return generate


def mesh_generator(sample: Callable[..., Sample]) -> Callable[..., Dataset]:
    """The `generate` of a problem on meshes."""

    def generate(
        samples: int,
        *resolution: int,
        workers: int | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Dataset:
        """The first `samples` samples. `resolution` and `options` go to `sample`."""
        require_at_least(1, "number of samples", samples)
        solve = partial(sample, *resolution, **options)
        return Dataset(list(solved(lambda i: solve(index=i), range(samples), workers, progress)))

    return generate
