"""How much memory this process may use."""

import functools
import os
import resource
from pathlib import Path


@functools.cache
def memory_limit() -> int:
    """The bytes of this machine, or of its container, or those that `ulimit` allows."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    quotas = (path.read_text().strip() for path in Path("/sys/fs/cgroup").glob("memory.max"))
    limits += [int(quota) for quota in quotas if quota != "max"]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits if limit != resource.RLIM_INFINITY)
