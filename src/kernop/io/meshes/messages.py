"""Keep the libraries from printing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow

# They send their messages to one place for the whole process, so threads take turns.
MESSAGES = threading.RLock()


@contextmanager
def complaints() -> Iterator[vtkStringOutputWindow]:
    """Collect the errors and warnings that VTK would print."""
    with MESSAGES:
        window, usual = vtkStringOutputWindow(), vtkOutputWindow.GetInstance()
        verbosity = vtkLogger.GetCurrentVerbosityCutoff()
        vtkOutputWindow.SetInstance(window)
        vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
        try:
            yield window
        finally:
            vtkOutputWindow.SetInstance(usual)
            vtkLogger.SetStderrVerbosity(verbosity)
