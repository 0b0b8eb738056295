"""A sequence of samples that may load on demand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np

from kernop.geometry.sample import Sample


class Dataset(Sequence[Sample]):
    """Samples, with the reading `options` that differ from the defaults.

    A slice or a list of indices gives a Dataset, and loads nothing.
    """

    def __init__(
        self, samples: Sequence[Sample], *, options: Mapping[str, Any] | None = None
    ) -> None:
        self._load: Callable[[int], Sample] = samples.__getitem__
        self._indices = np.arange(len(samples))
        self.options = dict(options or {})

    @classmethod
    def lazy(
        cls, count: int, load: Callable[[int], Sample], *, options: Mapping[str, Any] | None = None
    ) -> "Dataset":
        """`count` samples, of which `load(i)` makes number i each time that it is asked for."""
        dataset = cls([], options=options)
        dataset._load, dataset._indices = load, np.arange(count)
        return dataset

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Sample: ...

    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "Dataset": ...

    def __getitem__(self, index: int | slice | Sequence[int] | np.ndarray) -> "Sample | Dataset":
        chosen = self._indices[list(index) if isinstance(index, Sequence) else index]
        if chosen.ndim == 0:
            return self._load(int(chosen))
        subset = Dataset.lazy(0, self._load, options=self.options)
        subset._indices = chosen
        return subset

    def __iter__(self) -> Iterator[Sample]:
        return map(self._load, self._indices.tolist())

    def __repr__(self) -> str:
        return f"Dataset({len(self)} samples)"
