"""The `kernop` command."""

import atexit
import gc
import signal
import sys
import time
from collections.abc import Sequence

from kernop.cli.text import complain
from kernop.errors import KernopError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default that of this process, and return its exit status."""
    started = time.monotonic()
    if arguments is None:
        arguments = sys.argv[1:]
        started -= time.process_time()  # the interpreter's own start
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # Torch's import leaves so many objects that full collections of them take over a second.
        gc.set_threshold(*gc.get_threshold()[:2], 100)
        atexit.register(gc.freeze)
    try:
        from kernop.cli.app import run  # imported here so that Ctrl-C during the import is caught

        return run(arguments, started)
    except KeyboardInterrupt as interrupt:
        complain(f"Interrupted. {interrupt}".strip())
        return 130
    except KernopError as error:
        complain(str(error))
    except MemoryError as error:
        complain(f"Out of memory. {error}\nUse fewer samples or points.")
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    return 1
