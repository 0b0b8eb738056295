import gc
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest

from kernop.errors import KernopError
from kernop.io import read, reading
from kernop.io.formats import hdf5_rows


@pytest.fixture(autouse=True)
def little_room(monkeypatch):
    monkeypatch.setattr(reading, "HELD_BYTES", 500)
    monkeypatch.setattr(hdf5_rows, "TILE_BYTES", 1000)


@pytest.mark.parametrize("storage", ["plain", "chunked", "last", "matlab", "matlab chunked"])
def test_samples_read_on_demand_are_those_of_the_file(tmp_path, storage):
    rng = np.random.default_rng(0)
    points = np.pad(rng.random((3, 11, 2)), [(0, 0), (0, 0), (0, 1)])[np.arange(20) % 3]
    arrays = {
        "points": points,
        "u": rng.random((20, 11, 2)).astype(">f4"),
        "mu": rng.random((20, 4)),
    }
    path = tmp_path / ("d.mat" if "matlab" in storage else "d.h5")
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            stored = (
                values.T if "matlab" in storage else np.moveaxis(values, 0, -(storage == "last"))
            )
            chunks = np.minimum(stored.shape, 7).tolist() if "chunked" in storage else None
            item = file.create_dataset(name, data=stored, chunks=chunks and tuple(chunks))
            item.attrs["MATLAB_class"] = np.bytes_("double")
    data = read(path, sample_axis="last" if storage == "last" else "first")
    with ThreadPoolExecutor(3) as pool:
        samples = list(pool.map(data.__getitem__, range(20)))
    assert data[19] is not data[19]
    for name in "u", "mu":
        np.testing.assert_array_equal([sample[name] for sample in samples], arrays[name])
    np.testing.assert_array_equal([sample.domain.points for sample in samples], points[..., :2])
    assert len({id(sample.domain) for sample in samples}) == 3


def test_a_stride_applies_on_demand_and_a_bad_value_names_its_sample(save):
    u = np.random.default_rng(0).random((30, 9, 9))
    u[17, 2, 2] = np.nan
    data = read(save("d.h5", u=u), stride=2)
    np.testing.assert_array_equal(data[29]["u"], u[29, ::2, ::2].ravel())
    with pytest.raises(KernopError, match=r'd.h5, sample 17: field "u" has 1 value'):
        data[17]


def test_memory_does_not_grow_with_the_number_of_samples(save):
    peaks = []
    for count in 10, 100:
        path = save("d.h5", points=(count, 4000, 2), u=(count, 4000))
        tracemalloc.start()
        assert sum(len(sample["u"]) for sample in read(path)) == 4000 * count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_folder_is_read_on_demand_and_its_domains_are_let_go(tmp_path, square):
    for n in range(12):
        square.scale(1 + n).save(tmp_path / f"run_{n}.vtu")
    (tmp_path / "run_11.vtu").write_text("<VTK")
    data = read(tmp_path)
    assert data[3].domain is data[3].domain
    domain = weakref.ref(data[3].domain)
    assert [sample.domain.measure for sample in data[4:11]] == pytest.approx(
        2 * np.arange(5, 12) ** 2
    )
    gc.collect()
    assert domain() is None
    with pytest.raises(KernopError, match=r"run_11.vtu cannot be read"):
        data[11]


def test_files_of_one_sample_are_not_all_held(save):
    data = read([save(f"{n}.h5", u=np.full((1, 50), n)) for n in range(5)])
    assert data[4]["u"][0] == 4 and data[4] is not data[4]
