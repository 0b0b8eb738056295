"""The samples in whatever a user gives as data."""

from collections.abc import Iterable, Iterator

from kernop.errors import KernopError
from kernop.geometry import Sample


def samples_in(data: Sample | Iterable[Sample]) -> Iterator[Sample]:
    for sample in data if isinstance(data, Iterable) else [data]:
        if not isinstance(sample, Sample):
            raise KernopError(
                f"The data hold a {type(sample).__name__}. "
                "Give Samples, or read files with kernop.read."
            )
        yield sample
