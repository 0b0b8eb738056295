"""Keep what was costly to make, within a bound on memory."""

import threading
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache
from scipy.spatial import KDTree
from torch import Tensor

T = TypeVar("T")
ENTRY, OBJECT, TREE_NODE = 600, 300, 72  # bytes, beside those of arrays
SETTLED = 64  # entries later; more than two batches make
PLAIN = {str, int, float, bool, type(None)}


class Memo:
    """The first entries keep the `lasting` share of the `limit` for good; the latest, the rest.

    Training visits each sample in turn, so a cache of the latest alone would always have just
    dropped the next. A key of None is never kept.

    A value grows when it is first used, since domains and graphs keep what is asked of them. So
    each is measured again some entries later.
    """

    def __init__(self, limit: float, lasting: float = 0.0) -> None:
        self.room, self.first, self.counted = limit * lasting, dict[Hashable, Any](), set[int]()
        self.latest: LRUCache = LRUCache(limit - self.room, getsizeof=lambda item: item[1])
        self.lock, self.recent = threading.Lock(), deque[Hashable]()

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
        if key is not None and self.latest.maxsize:
            with self.lock:
                self._keep(key, value)
                self.recent.append(key)
                if len(self.recent) > SETTLED:
                    self._measure_again(self.recent.popleft())
        return value

    def _keep(self, key: Hashable, value: Any) -> None:
        new, size = self._uncounted(value)
        if ENTRY + size <= self.room:
            self.first[key], self.room = value, self.room - ENTRY - size
            self.counted |= new
        elif ENTRY + size <= self.latest.maxsize:
            self.latest[key] = value, ENTRY + size

    def _measure_again(self, key: Hashable) -> None:
        if key in self.first:
            new, size = self._uncounted(self.first[key])
            self.room -= size
            self.counted |= new
        elif key in self.latest:
            self._keep(key, self.latest.pop(key)[0])

    def _uncounted(self, value: Any) -> tuple[set[int], int]:
        sizes = _sizes(value)
        new = sizes.keys() - self.counted
        return new, sum(map(sizes.__getitem__, new))


def _sizes(value: Any) -> dict[int, int]:
    """The bytes of each object that can be reached from `value`, by its id."""
    found, waiting = {}, [value]
    while waiting:
        each = waiting.pop()
        kind, place = type(each), id(each)
        if kind in PLAIN or place in found:
            continue
        found[place] = OBJECT
        if kind is np.ndarray:
            if type(each.base) is np.ndarray:  # a view keeps all of its base alive
                waiting.append(each.base)
            else:
                found[place] += each.nbytes
        elif kind is list or kind is tuple:
            waiting += each if each and type(each[0]) not in (int, float) else ()
        elif isinstance(each, tuple):
            waiting += each
        elif kind is KDTree:
            found[place] += each.data.nbytes + each.indices.nbytes + TREE_NODE * each.size
        elif kind is Tensor:
            found[place] += each.nbytes
        else:
            waiting += (each if kind is dict else getattr(each, "__dict__", {})).values()
    return found
