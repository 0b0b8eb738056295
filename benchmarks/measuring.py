"""CPU time, wall time and peak memory, of a call or of a process. For Linux."""

import ctypes
import gc
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

# A child's ru_maxrss starts from its parent's, so the child reports its own peak.
LAUNCH = """
import atexit, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, ({cap}, {cap}))
peak = lambda: open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
atexit.register(lambda: print(peak(), "torch" in sys.modules, file=sys.stderr))
{code}
"""
KERNOP = "from kernop.cli import main; sys.exit(main())"


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    torch: bool = False

    def __str__(self):
        return f"{self.cpu:.3g} | {self.wall:.3g} | {self.megabytes:.0f}"


def _peak():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e3


def of_call(function, seconds=0.15):
    """The best of up to five calls, and what the first adds to the resident memory."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times, added = _peak(), [], None
    gc.disable()  # a collection of all that torch imports would fall on one call or another
    while len(times) < 5 and sum(cpu for cpu, _ in times) < seconds:
        cpu, wall = time.process_time(), time.perf_counter()
        function()
        times.append((time.process_time() - cpu, time.perf_counter() - wall))
        added = _peak() - before if added is None else added
    gc.enable()
    return Cost(*map(min, zip(*times, strict=True)), added)


def of_process(line="", code=KERNOP, cap=-1):
    """`kernop` with this command line, or other `code`; its data may take `cap` bytes."""
    start, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-c", LAUNCH.format(cap=cap, code=code), *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    end, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - wall
    if done.returncode:
        sys.exit(f"kernop {line} failed:\n{done.stderr}")
    peak, torch = done.stderr.split()[-2:]
    return Cost(sum(end[:2]) - sum(start[:2]), wall, int(peak) / 1e3, torch == "True")
