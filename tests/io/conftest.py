from pathlib import Path

import numpy as np
import pytest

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
