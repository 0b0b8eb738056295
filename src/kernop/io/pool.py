"""One Domain for each geometry, so that what is derived from it is derived once."""

import threading
from weakref import WeakValueDictionary

from cachetools import LRUCache

from kernop.geometry import Domain

RECENT = 4


class DomainPool:
    """Knows the domains that are in use anywhere, and keeps only the latest few alive itself."""

    def __init__(self) -> None:
        self._alive: WeakValueDictionary[object, Domain] = WeakValueDictionary()
        self._recent: LRUCache[Domain, None] = LRUCache(RECENT)
        self._lock = threading.Lock()

    def shared(self, domain: Domain) -> Domain:
        """An equal domain that exists already, or else this one."""
        # A sum tells most geometries apart, and a hash can take longer than reading the file.
        outline = len(domain), domain.cell_count, domain.points.sum()
        with self._lock:
            known = self._alive.setdefault(outline, domain)
            if known is not domain and not known.equals(domain):
                known = self._alive.setdefault(domain.key, domain)
            self._recent[known] = None
        return known
