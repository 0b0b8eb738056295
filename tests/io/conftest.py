from pathlib import Path

import numpy as np
import pytest
import pyvista as pv

from kernop.io import write_arrays


@pytest.fixture
def save(tmp_path):
    """Write arrays to a file; a tuple stands for random values of that shape."""

    def save(name="data.npz", /, **arrays):
        rng = np.random.default_rng(0)
        arrays = {
            k: rng.random(v) if isinstance(v, tuple) else np.asarray(v) for k, v in arrays.items()
        }
        write_arrays(tmp_path / name, arrays)
        return tmp_path / name

    return save


@pytest.fixture
def shared():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data are not in ../shared/data")
    return folder


@pytest.fixture
def square():
    """Two triangles, the second clockwise, and a quad; and one boundary line. The area is 2."""
    points = np.array([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 0, 0], [2, 1, 0]])
    cells = [3, 0, 1, 2, 2, 0, 3, 3, 0, 3, 2, 4, 1, 4, 5, 2]
    mesh = pv.UnstructuredGrid(cells, [5, 3, 5, 9], points)
    mesh.point_data["x"] = points[:, 0]
    mesh.cell_data["k"] = [1, np.nan, 2, 3]
    return mesh
