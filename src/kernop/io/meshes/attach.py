"""Put an array into a VTK data set."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkFieldData


def attach(data: vtkFieldData, name: str, values: np.ndarray) -> None:
    """One row a tuple. Unlike pyvista's assignment, this leaves the active arrays as they are."""
    native = np.uint8 if values.dtype == bool else values.dtype.newbyteorder("=")
    array = numpy_to_vtk(np.ascontiguousarray(values.reshape(len(values), -1), native))
    array.SetName(name)
    data.AddArray(array)
