"""Keep what was costly to make, within a bound on memory."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache
from torch import Tensor

T = TypeVar("T")
OVERHEAD = 2000  # bytes, of an entry's Python objects


class Memo:
    """The first entries keep the `lasting` share of the `limit` for good; the latest, the rest.

    Training visits each sample in turn, so a cache of the latest alone would always have just
    dropped the next. A key of None is never kept.
    """

    def __init__(self, limit: float, lasting: float = 0.0) -> None:
        self.room, self.first, self.counted = limit * lasting, dict[Hashable, Any](), set[int]()
        self.latest: LRUCache = LRUCache(limit - self.room, getsizeof=lambda item: item[1])
        self.lock = threading.Lock()

    def __reduce__(self) -> tuple:
        """A copy starts empty."""
        return Memo, (self.latest.maxsize,)

    def __contains__(self, key: Hashable) -> bool:
        return key in self.first or key in self.latest

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if key in self.first:
            return self.first[key]
        with self.lock:
            item = self.latest.get(key)
        if item is not None:
            return item[0]
        value = make()
        if key is not None:
            self._keep(key, value)
        return value

    def _keep(self, key: Hashable, value: Any) -> None:
        arrays: dict[int, int] = {}
        _find_arrays(value, arrays)
        with self.lock:
            new = {
                place: size for place, size in arrays.items() if size and place not in self.counted
            }
            size = OVERHEAD + sum(new.values())
            if size <= self.room:
                self.first[key], self.room = value, self.room - size
                self.counted.update(new)
            elif size <= self.latest.maxsize:
                self.latest[key] = value, size


def _find_arrays(value: Any, found: dict[int, int]) -> None:
    """Note the bytes of each array that can be reached from `value`, and 0 for other objects."""
    if id(value) in found or isinstance(value, str | int | float):
        return
    found[id(value)] = value.nbytes if isinstance(value, np.ndarray | Tensor) else 0
    if found[id(value)] or (isinstance(value, tuple) and value and isinstance(value[0], int)):
        return
    parts = value if isinstance(value, list | tuple | dict) else getattr(value, "__dict__", ())
    for part in list(parts.values() if isinstance(parts, dict) else parts):
        _find_arrays(part, found)
