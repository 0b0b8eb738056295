"""Keep what was costly to make, within a bound on memory."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache
from torch import Tensor

T = TypeVar("T")


class Memo:
    def __init__(self, limit: int) -> None:
        self.cache: LRUCache = LRUCache(limit, getsizeof=lambda item: item[1])

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        item = self.cache.get(key)
        if item is None:
            value = make()
            item = value, 1000 + _bytes(value, set())
            if item[1] <= self.cache.maxsize:
                self.cache[key] = item
        return item[0]


def _bytes(value: Any, seen: set[int]) -> int:
    """Those of the arrays that can be reached from `value`."""
    if id(value) in seen:
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray | Tensor):
        return value.nbytes
    if isinstance(value, tuple) and value and isinstance(value[0], int):
        return 0
    parts = value if isinstance(value, list | tuple | dict) else getattr(value, "__dict__", ())
    return sum(
        _bytes(part, seen) for part in (parts.values() if isinstance(parts, dict) else parts)
    )
